/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A shard's part in a flow list: it starts its ranks' flows, and tells how each one ended. */

#include "shard/flow_qps.h"

/* Set-up only. It does nothing if the plan has no list. */
void shard_set_add_listed_flows(struct shard_set *set);
void listed_flows_free(struct listed_flows *flows);

struct flow_qps *listed_flows_qps(struct listed_flows *flows);

/* The times of the list count from `origin`. */
void listed_flows_begin(struct listed_flows *flows, time_ps origin);

/* For a trigger that several ranks take part in. `at` is no earlier than in the last call. */
void listed_flows_start_at(struct listed_flows *flows, uint32_t flow, time_ps at);

/* Start those that are due by the shard's `next_flow_at`. */
void listed_flows_advance(struct listed_flows *flows, time_ps now);

/* Give up those that are under way, and start no more. */
void listed_flows_stop(struct listed_flows *flows, time_ps now);

/* As in struct nic_events, for a QP of the list. */
void listed_flows_qp_failed(struct listed_flows *flows, uint32_t qp, enum qp_failure reason,
                            time_ps now);
enum qp_absence listed_flows_qp_missing(struct listed_flows *flows, uint32_t qp, time_ps now);
