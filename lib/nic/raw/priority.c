/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/raw/priority.h"

#include <glib.h>

#include "nic/sender.h"

#define DSCP_BITS 6
#define PCP_BITS 3

struct bit_range {
	unsigned offset, bits;
};

/* As a switch does, it looks for an IP header behind one VLAN tag at most. */
static struct bit_range deciding_bits(const struct raw_flow_settings *flow)
{
	unsigned l3 = network_header_offset(flow->header,
	                                    MIN(flow->header_bytes, ETHERNET_BYTES + VLAN_BYTES));
	uint16_t type = load_be16(flow->header + l3 - 2);

	if (flow->pfc_queue || raw_flow_sends_pauses(flow))
		return (struct bit_range){0};
	if (type == ETHER_IPV4 && l3 + IPV4_BYTES <= flow->header_bytes)
		return (struct bit_range){8 * l3 + 8, DSCP_BITS};
	if (type == ETHER_IPV6 && l3 + IPV6_BYTES <= flow->header_bytes)
		return (struct bit_range){8 * l3 + 4, DSCP_BITS};
	return (struct bit_range){8 * ETHERNET_BYTES, l3 > ETHERNET_BYTES ? PCP_BITS : 0};
}

static bool decides(const struct raw_field *field, struct bit_range range)
{
	return range.bits && raw_field_overlaps(field, range.offset, range.bits);
}

static uint8_t priority_of(const struct raw_flow_settings *flow, struct bit_range range,
                           const uint8_t *dscp_to_priority, uint64_t frame)
{
	uint8_t head[ETHERNET_BYTES + VLAN_BYTES + IPV6_BYTES];

	if (raw_flow_sends_pauses(flow))
		return PRIORITY_UNPAUSABLE;
	if (flow->pfc_queue)
		return (uint8_t)raw_field_of_frame(flow->pfc_queue, frame);
	memcpy(head, flow->header, sizeof(head));
	for (uint32_t i = 0; i < flow->field_count; i++) {
		const struct raw_field *field = &flow->fields[i];

		if (decides(field, range))
			store_bits(head, field->bit_offset, field->bits,
			           raw_field_of_frame(field, frame));
	}

	uint8_t value = (uint8_t)load_bits(head, range.offset, range.bits);

	return range.bits == DSCP_BITS ? dscp_to_priority[value] : value;
}

uint64_t raw_priority_cycle(const struct raw_flow_settings *flow)
{
	struct bit_range range = deciding_bits(flow);
	uint64_t cycle = flow->pfc_queue ? raw_turn_cycle(flow->in_mesh, flow->pfc_queue) : 1;

	for (uint32_t i = 0; i < flow->field_count && cycle <= RAW_PRIORITY_CYCLE_MAX; i++)
		if (decides(&flow->fields[i], range))
			cycle = common_cycle((uint32_t)cycle,
			                     raw_turn_cycle(flow->in_mesh, &flow->fields[i]));
	return cycle;
}

uint8_t *raw_flow_priorities(const struct raw_flow_settings *flow, const uint8_t *dscp_to_priority,
                             uint32_t *count)
{
	struct bit_range range = deciding_bits(flow);
	uint64_t cycle = raw_priority_cycle(flow);

	*count = (uint32_t)MIN(cycle, RAW_PRIORITY_CYCLE_MAX);

	uint8_t *priorities = g_malloc(*count);

	for (uint32_t i = 0; i < *count; i++)
		priorities[i] = priority_of(flow, range, dscp_to_priority,
		                            raw_turn_frame(flow->in_mesh, i));
	return priorities;
}
