/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The QPs that devices list. OTG names one end of each and its peer's address, never the other
 * end, so rocemu has to match them up.
 */

#include "otg/plan/planner.h"

struct qp_end {
	const Otg__Rocev2Peer *peer;
	const Otg__Rocev2Qp *qp; /* NULL for a responder that rocemu adds */
	uint32_t nic;
	struct ip_addr remote_ip;
	uint32_t remote_nic; /* NO_INDEX if the address is not in the config */
	bool receives_only;  /* its peer is 0.0.0.0 or ::, so it leads nowhere */
	uint32_t partner;    /* or NO_INDEX */
	const Otg__Rocev2Flow *flow;
	uint32_t planned; /* its index in the plan, or NO_INDEX */
};

struct qp_ends {
	struct planner *planner;
	GArray *list;
	struct names *names;
};

static inline struct qp_end *qp_end_at(const struct qp_ends *ends, uint32_t index)
{
	return &g_array_index(ends->list, struct qp_end, index);
}

bool qp_ends_gather(struct qp_ends *ends);

/* Make partners of an end and the one that the field `name` names. */
bool qp_ends_join(struct qp_ends *ends, uint32_t index, char *const *name);

/* Pair the rest in the order listed, add a responder to those left over, and plan them all. */
bool qp_ends_plan(struct qp_ends *ends);

/* One to `digits` hexadecimal digits, perhaps after 0x. */
bool read_hex(struct planner *planner, char *const *text, size_t digits, uint64_t *value);
