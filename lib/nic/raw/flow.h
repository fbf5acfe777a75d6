/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The stateless flows that one shard sends, and its counts of those that it receives. */

#include "nic/raw/counters.h"
#include "nic/raw/settings.h"
#include "nic/raw/tag.h"
#include "nic/settings.h"

struct nic_port;
struct raw_flows;

/* `settings` holds all the plan's raw flows. It and `places` outlive the object. */
struct raw_flows *raw_flows_new(const struct raw_flow_settings *settings, uint32_t count,
                                const struct raw_tag_places *places);
void raw_flows_free(struct raw_flows *flows);

/* Set-up only. Count the flows that arrive at `port`, a share of port `index` of the plan. */
void raw_flows_listen(struct raw_flows *flows, struct nic_port *port, uint32_t index);

/* Set-up only. Send `flow` from `port`, which holds the flow's NIC if it names one. */
void raw_flows_send_from(struct raw_flows *flows, uint32_t flow, struct nic_port *port,
                         const struct nic_port_settings *settings);

/* Set-up only. A flow that is sent here starts so much later than its delay says. */
void raw_flows_set_phase(struct raw_flows *flows, uint32_t flow, time_ps phase);

/*
 * These do nothing at a shard that does not send the flow. Its delay counts from `at`. Starting
 * returns false, and sends nothing, if the flow's next hop is not resolved.
 */
bool raw_flows_start(struct raw_flows *flows, uint32_t flow, time_ps at);
void raw_flows_stop(struct raw_flows *flows, uint32_t flow);

/* The next start goes on from here, unless a stop or a reset comes first. */
void raw_flows_pause(struct raw_flows *flows, uint32_t flow, time_ps now);

/* From `now` on, whether the flow is running or not. */
void raw_flows_set_load(struct raw_flows *flows, uint32_t flow, const struct raw_load *load,
                        time_ps now);

/* The earliest end, by its duration, of a flow that is running here; or TIME_NEVER. */
time_ps raw_flows_next_end(const struct raw_flows *flows, time_ps now);

/* Zero what this shard has counted of the flow, and count no frame sent up to `last_sent`. */
void raw_flows_reset(struct raw_flows *flows, uint32_t flow, time_ps last_sent);

/* Add this shard's counts to `totals`, which has an entry for each flow and bucket. */
void raw_flows_add_counters(const struct raw_flows *flows, time_ps now,
                            struct raw_flow_counters *totals);

/* These two are for fast-forward. The array is of struct raw_source. */
const GPtrArray *raw_flows_sources(const struct raw_flows *flows);
struct raw_flow_counters *raw_flows_received(struct raw_flows *flows, const struct nic_port *port,
                                             uint32_t flow);
