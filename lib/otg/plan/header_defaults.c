/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/header_defaults.h"

#include "otg/plan/patterns.h"

static uint128 ip_of(const struct plan_nic *nic, unsigned bits)
{
	return ip_is_v4(&nic->settings.ip) == (bits == IPV4_BITS)
	               ? load_bits(nic->settings.ip.bytes, 128 - bits, bits)
	               : 0;
}

static uint128 device_address(struct raw_direction direction, const struct header_field *field)
{
	const struct plan_nic *from = direction.from, *to = direction.to;

	if (field->role == FIELD_SOURCE_MAC)
		return load_bits(from->settings.mac.bytes, 0, MAC_BITS);
	if (field->role == FIELD_DESTINATION_MAC)
		return direction.reversed ? load_bits(to->settings.mac.bytes, 0, MAC_BITS) : 0;
	return ip_of(field->role == FIELD_SOURCE_IP ? from : to, field->bits);
}

static uint128 default_of(const struct header_stack *stack, struct raw_direction direction,
                          const struct layer *layer, const struct header_field *field)
{
	const struct layer *next = next_layer(stack, layer);

	switch (field->role) {
	case FIELD_WORDS:
		return layer->bytes / 4;
	case FIELD_SOURCE_MAC:
	case FIELD_DESTINATION_MAC:
	case FIELD_SOURCE_IP:
	case FIELD_DESTINATION_IP:
		/* Devices give their addresses only to the outermost headers. */
		return direction.from && (!layer->offset || layer == network_layer(stack))
		               ? device_address(direction, field)
		               : 0;
	case FIELD_NEXT:
	case FIELD_VLAN_TYPE:
		return (next ? header_kinds[next->id].codes[header_kinds[layer->id].carries] : 0)
		               ?: field->preset;
	case FIELD_BOTTOM:
		return !next || next->id != layer->id;
	default:
		return field->preset;
	}
}

static void write_custom(struct planner *planner, const Otg__FlowCustom *custom, uint8_t *out)
{
	g_autofree char *digits = read_hex_digits(planner, &custom->bytes);

	for (const char *pair = digits; *pair; pair += 2)
		*out++ = (uint8_t)(g_ascii_xdigit_value(pair[0]) << 4 |
		                   g_ascii_xdigit_value(pair[1]));
}

void write_header_defaults(struct planner *planner, const struct header_stack *stack,
                           struct raw_direction direction, uint8_t *header)
{
	const struct plan_nic *from = direction.from;

	for (const struct layer *layer = stack->layers; layer; layer = next_layer(stack, layer)) {
		uint8_t *bytes = header + layer->offset;

		for (const struct header_field *field = header_kinds[layer->id].fields;
		     field->key && field->bit_offset < 8 * layer->bytes; field++)
			store_bits(bytes, field->bit_offset, field->bits,
			           default_of(stack, direction, layer, field));
		if (layer->id == HEADER_VLAN && layer->offset == ETHERNET_BYTES && from &&
		    from->settings.vlan.tpid) {
			store_be16(bytes - 2, from->settings.vlan.tpid);
			store_be16(bytes, from->settings.vlan.tci);
		}
		if (layer->id == HEADER_CUSTOM)
			write_custom(planner, layer->header, bytes);
	}
}

static struct ip_addr address_in(const uint8_t *header, const struct layer *network,
                                 bool of_destination)
{
	const uint8_t *ip = header + network->offset;
	struct ip_addr address;

	if (network->id == HEADER_IPV4)
		return ip_from_v4(ip + (of_destination ? 16 : 12));
	memcpy(&address, ip + (of_destination ? 24 : 8), sizeof(address));
	return address;
}

/* A flow between ports goes to the next hop of a NIC on its port. */
static void choose_nic_on_port(const struct planner *planner, const struct layer *network,
                               struct raw_flow_settings *out)
{
	struct ip_addr source = address_in(out->header, network, false);
	uint32_t nic = nic_with_ip(planner, &source);

	if (nic == NO_INDEX || planner->plan->nics[nic].port != out->tx_port)
		nic = planner->first_nic_of_port[out->tx_port];
	if (nic == NO_INDEX || ip_is_v4(&planner->plan->nics[nic].settings.ip) != ip_is_v4(&source))
		return;
	out->nic = nic;
	out->towards = address_in(out->header, network, true);
}

void choose_destination_mac(const struct planner *planner, const struct header_stack *stack,
                            struct raw_direction direction, struct raw_flow_settings *out)
{
	const struct layer *network = network_layer(stack);

	if (network && network->id == HEADER_ARP) {
		memset(out->header, 0xff, sizeof(struct mac_addr));
	} else if (direction.from) {
		out->nic = (uint32_t)(direction.from - planner->plan->nics);
		out->towards = direction.to->settings.ip;
	} else if (network) {
		choose_nic_on_port(planner, network, out);
	}
}
