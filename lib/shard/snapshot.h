/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The counters of a loaded plan at one moment, indexed like the plan and its QP map. */

#include "base/compiler.h"
#include "metrics/compact_counters.h"
#include "metrics/record.h"
#include "nic/raw/counters.h"
#include "plan/qp_map.h"
#include "shard/path_counts.h"
#include "wire/address.h"

struct qp_state {
	_Alignas(CACHE_LINE) struct compact_counters counters;
	uint8_t failure;    /* enum qp_failure */
	bool ready;         /* its peer's address and QP are known */
	bool busy;          /* it has work that is not acknowledged */
	bool ended;         /* and has given back its slot */
	bool waits_untimed; /* for an answer, with no time-out to end the wait */
};

/* Of the QPs that a flow list has had on one NIC. */
struct flow_qp_totals {
	struct qp_counters counters;
	uint32_t opened, failed;
	uint32_t first_busy, first_unanswered; /* as in struct qp_state; QPs, or NO_INDEX */
};

struct gateway_state {
	bool resolved;
	struct mac_addr mac;
};

enum flow_state {
	FLOW_IDLE,
	FLOW_RUNNING,
	FLOW_NO_NEIGHBOUR, /* a raw flow that could not start */
};

struct snapshot {
	time_ps time;
	time_ps next_flow_end; /* when the first raw flow that is running ends by its duration */
	bool connecting; /* next hops or connections that traffic needs are still being made */
	uint8_t *flows;  /* enum flow_state: the raw flows, then the RoCE flows */
	struct port_counters *ports;
	bool *link_up;
	time_ps *link_lost;             /* for which traffic ran while its device had no link */
	struct gateway_state *gateways; /* one for each NIC */
	struct qp_state *qps;
	uint32_t qp_count;
	struct path_counts paths;
	struct flow_qp_totals *flow_qps; /* one for each NIC; NULL without a flow list */
	struct impairment_counters *impairments;
	struct raw_flow_counters *raw_flows; /* and then the buckets of their metric tags */
};

struct snapshot *snapshot_new(const struct qp_map *qp_map, bool counts_paths);
void snapshot_free(struct snapshot *snapshot);

/* Zero what shards add to. Each QP's entry is overwritten instead. */
void snapshot_reset(struct snapshot *snapshot, const struct qp_map *qp_map);

struct qp_state *qp_states_new(uint32_t count);
void qp_states_free(struct qp_state *states, uint32_t count);
void qp_state_copy(struct qp_state *to, const struct qp_state *from);

static inline struct qp_counters snapshot_qp_counters(const struct snapshot *snapshot, uint32_t qp)
{
	return compact_counters_read(&snapshot->qps[qp].counters);
}

void qp_counters_add(struct qp_counters *sum, const struct qp_counters *counters);
void qp_counters_add_compact(struct qp_counters *sum, const struct compact_counters *counters);
void port_counters_add(struct port_counters *total, const struct port_counters *part);
void impairment_counters_add(struct impairment_counters *total,
                             const struct impairment_counters *part);
