/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Raw flows as they are reported. A row is a flow's traffic from one port to another, and so sums
 * the pairs of a mesh that share their ports. It is named by the first of them.
 */

#include "shard/snapshot.h"

/* The flow after the row's last. */
uint32_t raw_row_end(const struct plan *plan, uint32_t row);
struct raw_flow_counters raw_row_counters(const struct plan *plan, const struct snapshot *snapshot,
                                          uint32_t row);

/* The percentage of the expected frames that have not come; negative if more have. */
double raw_loss_percent(const struct raw_flow_settings *flow,
                        const struct raw_flow_counters *counters);

/* The part of a row that has one value of each metric tag. */
struct tagged_row {
	struct raw_flow_counters counters; /* with what was sent only if raw_tags_know_sent() */
	GArray *buckets;                   /* their places in the snapshot's raw_flows */
	uint32_t rx_port;                  /* NO_INDEX unless it is counted by port */
	uint32_t value_count;
	uint128 values[]; /* of the sent tags, then of the egress tags */
};

/* In the order of their values. Rows without any frame are left out unless `with_empty`. */
GPtrArray *raw_tagged_rows(const struct plan *plan, const struct snapshot *snapshot, uint32_t row,
                           bool with_empty);

/* A sender cannot know where a frame will arrive, or with which values. */
static inline bool raw_tags_know_sent(const struct raw_breakdown *breakdown)
{
	return !breakdown->egress_count && breakdown->port_count == 1;
}

/* As in "0x1a", with as many digits as the tag's bits take. */
char *raw_tag_value_text(const struct raw_metric_tag *tag, uint128 value);
