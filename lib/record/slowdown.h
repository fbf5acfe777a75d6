/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Percentiles of flows' completion times over their ideal ones, in all and by size. */

#include <glib.h>

#include "metrics/flow_tables.h"

struct flow_slowdown {
	uint64_t bytes;
	double slowdown; /* infinite if the flow never finished */
};

/* The row of the flows, but for its sizes. It reorders them. */
struct slowdown_row slowdown_figures(struct flow_slowdown *flows, size_t count);

/* Rows for ranges of about as many flows each, none of which splits a size. It reorders them. */
void slowdown_put_ranges(struct flow_slowdown *flows, size_t count, uint32_t range_count,
                         struct row_sink *rows);
