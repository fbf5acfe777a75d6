/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which headers a raw flow's frames have, and where each begins. */

#include "otg/plan/header_table.h"
#include "otg/plan/planner.h"

/* One pair of devices of a raw flow, in one direction. */
struct raw_direction {
	const struct plan_nic *from, *to; /* NULL in a flow between ports */
	bool reversed;                    /* the way back of a bidirectional flow */
};

struct layer {
	enum header_id id;
	const void *header; /* as the flow lists it; NULL for one that rocemu adds */
	uint16_t offset, bytes;
	uint8_t padding; /* after its payload, at the end of the frame */
};

/* rocemu may add a VLAN tag and an IP header to those that are listed. */
struct header_stack {
	struct layer layers[OTG_MAX_HEADERS + 2];
	uint32_t count, bytes;
};

/* `device` is the one that sends or receives such frames, or NULL. */
bool read_header_stack(struct planner *planner, Otg__FlowHeader *const *headers, size_t count,
                       const struct plan_nic *device, struct header_stack *stack);

/* Each of these three returns NULL if there is no such header. */
const struct layer *next_layer(const struct header_stack *stack, const struct layer *layer);
const struct layer *last_ip_before(const struct header_stack *stack, const struct layer *layer);
const struct layer *network_layer(const struct header_stack *stack); /* the first IP or ARP */

static inline bool layer_is_ip(const struct layer *layer)
{
	return layer->id == HEADER_IPV4 || layer->id == HEADER_IPV6;
}

static inline bool layer_is_pause(const struct layer *layer)
{
	return layer->id == HEADER_PFC || layer->id == HEADER_GLOBAL_PAUSE;
}
