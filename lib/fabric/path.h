/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The links that one flow crosses. */

#include <glib.h>

#include "base/time.h"

struct fabric;

struct path_link {
	byte_time rate;
	time_ps delay;
};

/*
 * Sets `links` to the path that ECMP now gives a flow_hash() between two test ports, or to none if
 * there is no path.
 */
void fabric_path(const struct fabric *fabric, uint32_t from, uint32_t to, uint16_t hash,
                 GArray *links);
