/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Every QP of a loaded plan: two for each of the collectives' connections, then the plan's own. */

#include "coll/connections.h"
#include "engine/plan.h"

struct layout {
	const struct plan *plan;
	uint64_t seed;
	struct connections connections;
	uint32_t qp_count;
	uint32_t *qp_numbers;
	uint32_t *max_frames;
	uint32_t *nic_groups;   /* the lowest NIC that a rank or an interconnect joins each to */
	uint32_t *impaired_qps; /* the sending end that each of the plan's impairments names */
};

bool layout_build(const struct plan *plan, uint64_t seed, struct layout *layout, GError **error);
void layout_clear(struct layout *layout);

static inline uint32_t layout_plan_qp(const struct layout *layout, uint32_t plan_qp)
{
	return 2 * layout->connections.count + plan_qp;
}

uint32_t layout_qp_nic(const struct layout *layout, uint32_t qp);

/* The other end, or NO_INDEX if that is not rocemu. */
uint32_t layout_qp_peer(const struct layout *layout, uint32_t qp);
struct qp_settings layout_qp_settings(const struct layout *layout, uint32_t qp);

/* The longest frame that the port sends or expects, without its FCS. */
uint32_t layout_max_frame(const struct layout *layout, uint32_t port);

/* NULL for a collective's QP. */
const struct plan_qp *layout_configured_qp(const struct layout *layout, uint32_t qp);
bool layout_qp_uses_cm(const struct layout *layout, uint32_t qp);

/* For messages: "rank 3, QP 256 to rank 4 (198.18.0.5)". The caller frees it. */
char *layout_describe_qp(const struct layout *layout, uint32_t qp);
