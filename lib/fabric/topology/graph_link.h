/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A link that a testbed or a topology file spells out, and the limits of all cabling. */

#include "base/error.h"
#include "base/index.h"
#include "base/time.h"

#define TOPOLOGY_MAX_HOSTS 65535
#define TOPOLOGY_MAX_SWITCHES 8192
#define TOPOLOGY_MAX_LINKS 262144 /* between switches */
#define TOPOLOGY_MAX_PORTS 65535  /* of one switch */

#define MAX_LINK_DELAY_NS 1e9
#define MIN_LINK_GBPS 0.001
#define MAX_LINK_GBPS 1e5

struct graph_link {
	uint32_t end[2];    /* indexes in the graph's switches */
	uint32_t number[2]; /* of the ports; 0: one more than the switch's highest so far */
	double speed_gbps;  /* 0: as fast as the fastest test port */
	time_ps delay;      /* 0: the fabric's */
	double loss;        /* the probability for each frame, in each direction */
};
