/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Every QP of a loaded plan: two for each channel of the workload, then the plan's own. After
 * `qp_count` come two for each flow of a flow list, which no array has room for.
 */

#include "coll/channel_map.h"
#include "plan/plan.h"

struct qp_map {
	const struct plan *plan;
	uint64_t seed;
	struct channel_map channel_map;
	uint32_t qp_count;
	uint32_t *qp_numbers;
	struct buckets qps_of_nic;
	uint32_t *max_frames;
	uint32_t *nic_groups;   /* the lowest NIC that a rank or an interconnect joins each to */
	uint32_t *impaired_qps; /* the sending end that each of the plan's impairments names */

	uint32_t first_flow_qp; /* it is even */
	uint32_t first_flow_number;
	uint32_t *flow_pairs; /* one sending QP for each NIC and each other that it has flows to */
	uint32_t flow_pair_count;
};

bool qp_map_build(const struct plan *plan, uint64_t seed, struct qp_map *qp_map, GError **error);
void qp_map_clear(struct qp_map *qp_map);

static inline uint32_t qp_map_plan_qp(const struct qp_map *qp_map, uint32_t plan_qp)
{
	return 2 * qp_map->channel_map.channel_count + plan_qp;
}

static inline bool qp_map_is_flow_qp(const struct qp_map *qp_map, uint32_t qp)
{
	return qp >= qp_map->first_flow_qp;
}

static inline uint32_t qp_map_flow_qp(const struct qp_map *qp_map, uint32_t flow, enum flow_end end)
{
	return qp_map->first_flow_qp + 2 * qp_map->plan->flow_list->flows[flow].connection + end;
}

/* The first flow that has the QP. */
static inline uint32_t qp_map_flow(const struct qp_map *qp_map, uint32_t qp)
{
	return (qp - qp_map->first_flow_qp) / 2;
}

static inline enum flow_end qp_map_flow_end(uint32_t qp)
{
	return qp % 2;
}

/* The priority that the flow's data has. */
uint8_t qp_map_flow_priority(const struct qp_map *qp_map, uint32_t flow);

/*
 * Calls `visit` for QPs whose peers are rocemu's, and at least once for each two NICs that such QPs
 * join. It stops when `visit` fails.
 */
bool qp_map_visit_pairs(const struct qp_map *qp_map,
                        bool (*visit)(const void *context, uint32_t qp, GError **error),
                        const void *context, GError **error);

uint32_t qp_map_nic(const struct qp_map *qp_map, uint32_t qp);
uint32_t qp_map_number(const struct qp_map *qp_map, uint32_t qp);

/* What tables call the rank that has a QP of the workload. */
uint32_t qp_map_rank_id(const struct qp_map *qp_map, uint32_t qp);

static inline uint32_t qp_map_port(const struct qp_map *qp_map, uint32_t qp)
{
	return qp_map->plan->nics[qp_map_nic(qp_map, qp)].port;
}

/* The other end, or NO_INDEX if that is not rocemu. */
uint32_t qp_map_peer(const struct qp_map *qp_map, uint32_t qp);
struct qp_settings qp_map_settings(const struct qp_map *qp_map, uint32_t qp);
const struct ip_addr *qp_map_remote_ip(const struct qp_map *qp_map, uint32_t qp);

/* The workload's QP that a frame for this NIC and number is for, or NO_INDEX. */
uint32_t qp_map_find(const struct qp_map *qp_map, uint32_t nic, uint32_t number);

/* The longest frame that the port sends or expects, without its FCS. */
uint32_t qp_map_max_frame(const struct qp_map *qp_map, uint32_t port);

/* NULL for a QP of the workload. */
const struct plan_qp *qp_map_configured_qp(const struct qp_map *qp_map, uint32_t qp);
bool qp_map_uses_cm(const struct qp_map *qp_map, uint32_t qp);

/* For messages: "rank 3, QP 256 to rank 4 (198.18.0.5)". The caller frees it. */
char *qp_map_describe(const struct qp_map *qp_map, uint32_t qp);

static inline const struct transport_ops *qp_map_transport(const struct qp_map *qp_map, uint32_t qp)
{
	return qp_map->plan->nics[qp_map_nic(qp_map, qp)].settings.transport;
}
