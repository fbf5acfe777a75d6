/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Counts the raw flows that arrive at one port. Its size follows the flows that it has seen. */

#include "nic/raw/counters.h"
#include "nic/raw/tag.h"

struct nic_port;
struct raw_sink;

/* Listens at `port`, a share of port `index` of the plan, for any of the plan's `flows`. */
struct raw_sink *raw_sink_new(const struct raw_flow_settings *flows, uint32_t flow_count,
                              const struct raw_tag_places *places, struct nic_port *port,
                              uint32_t index);
void raw_sink_free(struct raw_sink *sink);

void raw_sink_reset(struct raw_sink *sink, uint32_t flow, time_ps last_sent);

/* `totals` has an entry for each flow and bucket. */
void raw_sink_add_counters(const struct raw_sink *sink, struct raw_flow_counters *totals);

/* NULL unless it listens at `port`, and has had frames of the flow. Later frames may move them. */
struct raw_flow_counters *raw_sink_counters(struct raw_sink *sink, const struct nic_port *port,
                                            uint32_t flow);
