/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "base/index.h"
#include "wire/work.h"

struct rank {
	uint32_t id; /* the config's rank_id */
	uint32_t host;
	uint32_t xpu;   /* its place in the host */
	uint32_t *nics; /* at least one */
	uint32_t nic_count;
	uint32_t rail; /* its first NIC's place in the host */
};

struct transport_settings {
	uint32_t message_bytes;
	uint32_t qps_per_pair;
	enum verb verb;
	bool reuse_qps;
	bool use_cm;
};

struct credits {
	uint32_t window; /* 0: senders do not wait for credits */
	bool per_stream; /* a credit releases one QP, not all of the pair's */
	time_ps compute_delay;
	double compute_bytes_per_second; /* of the automatic delay; 0 if it is manual */
};

/*
 * An ordered group of ranks with transport settings, as in NCCL. It owns the QPs between its ranks,
 * and all its operations share them, with their congestion state.
 */
struct communicator {
	const char *name;  /* of the process group; NULL in a single collective */
	uint32_t *members; /* indexes of ranks; the first is the root */
	uint32_t member_count;
	struct transport_settings transport;
	struct credits credits;
};
