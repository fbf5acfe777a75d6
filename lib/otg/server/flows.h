/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Flows as the session numbers them: the raw flows, then the RoCE flows. */

#include "shard/snapshot.h"

const char *flow_name(const struct plan *plan, uint32_t flow);
uint32_t flow_tx_port(const struct plan *plan, uint32_t flow);

/* The QP that posts a RoCE flow's messages. */
uint32_t flow_qp(const struct qp_map *qp_map, uint32_t flow);

/* The ends of a RoCE flow's data, which for READ comes from the peer. A foreign one is absent. */
struct flow_data {
	bool has_source, has_destination;
	struct qp_counters counters; /* zeros for an end that is absent */
};

struct flow_data flow_data(const struct qp_map *qp_map, const struct snapshot *now, uint32_t flow);
bool flow_reads(const struct plan *plan, uint32_t flow);
