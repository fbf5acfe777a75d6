/* SPDX-License-Identifier: BSD-3-Clause */

/* A raw flow's headers: written first with their defaults, then overlaid with its patterns. */

#include "otg/plan/planner.h"
#include "wire/pause.h"

#define ETHER_TYPE_NONE 0xffff
#define PROTOCOL_ANY_HOST 61 /* the model's default for IPv4, and */
#define PROTOCOL_NONE 59     /* for IPv6 */
#define MAC_BITS 48
#define IPV4_BITS 32

typedef unsigned __int128 u128;

struct layout {
	const char *key;
	uint16_t bit_offset, bits;
};

static const struct layout mac_layout[] = {{"dst", 0, 48}, {"src", 48, 48}, {0}};
static const struct layout type_layout[] = {{"ether_type", 96, 16}, {0}};
static const struct layout vlan_layout[] = {{"priority", 0, 3}, {"cfi", 3, 1}, {"id", 4, 12}, {0}};
static const struct layout ipv4_layout[] = {
	{"version", 0, 4},
	{"identification", 32, 16},
	{"reserved", 48, 1},
	{"dont_fragment", 49, 1},
	{"more_fragments", 50, 1},
	{"fragment_offset", 51, 13},
	{"time_to_live", 64, 8},
	{"protocol", 72, 8},
	{"src", 96, 32},
	{"dst", 128, 32},
	{0},
};
static const struct layout raw_priority_layout[] = {{"raw", 8, 8}, {0}};
static const struct layout dscp_layout[] = {{"phb", 8, 6}, {"ecn", 14, 2}, {0}};
static const struct layout tos_layout[] = {
	{"precedence", 8, 3},
	{"delay", 11, 1},
	{"throughput", 12, 1},
	{"reliability", 13, 1},
	{"monetary", 14, 1},
	{"unused", 15, 1},
	{0},
};
static const struct layout ipv6_layout[] = {
	{"version", 0, 4},      {"traffic_class", 4, 8},
	{"flow_label", 12, 20}, {"next_header", 48, 8},
	{"hop_limit", 56, 8},   {"src", 64, 128},
	{"dst", 192, 128},      {0},
};
static const struct layout udp_layout[] = {{"src_port", 0, 16}, {"dst_port", 16, 16}, {0}};
static const struct layout global_pause_layout[] = {
	{"control_op_code", 112, 16}, {"time", 128, 16}, {0}};
static const struct layout pfc_layout[] = {
	{"control_op_code", 112, 16},
	{"class_enable_vector", 128, 16},
	{"pause_class_0", 144, 16},
	{"pause_class_1", 160, 16},
	{"pause_class_2", 176, 16},
	{"pause_class_3", 192, 16},
	{"pause_class_4", 208, 16},
	{"pause_class_5", 224, 16},
	{"pause_class_6", 240, 16},
	{"pause_class_7", 256, 16},
	{0},
};

/* The headers that a flow lists. Any may be NULL. */
struct stack {
	const Otg__FlowEthernet *ethernet;
	const Otg__FlowVlan *vlan;
	const Otg__FlowIpv4 *ipv4;
	const Otg__FlowIpv6 *ipv6;
	const Otg__FlowUdp *udp;
	const Otg__FlowPfcPause *pfc;
	const Otg__FlowEthernetPause *global_pause;
};

struct builder {
	struct planner *planner;
	struct raw_direction direction;
	struct raw_flow_settings *out;
	GArray *fields;
};

static u128 get_bits(const uint8_t *bytes, unsigned offset, unsigned bits)
{
	u128 value = 0;

	for (unsigned bit = offset; bit < offset + bits; bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

static void set_bits(uint8_t *bytes, unsigned offset, unsigned bits, u128 value)
{
	for (unsigned bit = offset + bits; bit-- > offset; value >>= 1) {
		uint8_t mask = 0x80 >> bit % 8;

		bytes[bit / 8] = value & 1 ? bytes[bit / 8] | mask : bytes[bit / 8] & ~mask;
	}
}

/* The message under `key`, or NULL. The four pattern types differ, but not in their keys. */
static const ProtobufCMessage *child(const ProtobufCMessage *message, const char *key)
{
	return *(const ProtobufCMessage **)field_member(message, message_field(message, key));
}

/* Item `i` under `key`: a number, or an address of the kind that has `bits`. Absent, it is left. */
static bool read_value(struct planner *planner, const ProtobufCMessage *message, const char *key,
                       size_t i, unsigned bits, u128 *value)
{
	const ProtobufCFieldDescriptor *field = message_field(message, key);
	struct mac_addr mac;
	struct ip_addr ip;

	if (i >= field_count(message, field))
		return true;

	const void *item = field_item(message, field, i);

	if (field->type == PROTOBUF_C_TYPE_UINT32) {
		*value = *(const uint32_t *)item;
		return !(*value >> bits) || REFUSE(planner, item, "must be from 0 to %u, not %u",
		                                   (1U << bits) - 1, (uint32_t)*value);
	}
	if (bits == MAC_BITS ? !read_mac(planner, item, &mac)
	                     : !read_ip(planner, item, bits == IPV4_BITS, &ip))
		return false;
	*value = bits == MAC_BITS ? get_bits(mac.bytes, 0, bits)
	                          : get_bits(ip.bytes, 128 - bits, bits);
	return true;
}

static bool read_list(struct planner *planner, const ProtobufCMessage *pattern,
                      struct raw_field *field)
{
	size_t count = field_count(pattern, message_field(pattern, "values"));

	if (!count)
		return true;
	field->count = (uint32_t)count;
	field->values = PLAN_NEW(planner, u128, count);
	for (size_t i = 0; i < count; i++) {
		if (!read_value(planner, pattern, "values", i, field->bits, &field->values[i]))
			return false;
	}
	field->start = field->values[0];
	return true;
}

static bool read_counter(struct planner *planner, const ProtobufCMessage *counter, bool down,
                         struct raw_field *field)
{
	field->count = *(uint32_t *)field_member(counter, message_field(counter, "count"));
	field->step = 1;
	if (!read_value(planner, counter, "start", 0, field->bits, &field->start) ||
	    !read_value(planner, counter, "step", 0, field->bits, &field->step))
		return false;
	if (down)
		field->step = -field->step & ~(u128)0 >> (128 - field->bits);
	return true;
}

/* `field` has its place and, as `start`, its default. */
static bool read_pattern(struct planner *planner, const ProtobufCMessage *pattern,
                         struct raw_field *field)
{
	field->count = 1;
	if (!pattern || chosen(pattern, "auto"))
		return true;
	if (chosen(pattern, "value"))
		return read_value(planner, pattern, "value", 0, field->bits, &field->start);
	if (chosen(pattern, "values"))
		return read_list(planner, pattern, field);
	return read_counter(planner, child(pattern, chosen_name(pattern)),
	                    chosen(pattern, "decrement"), field);
}

static const char *opposite_key(const char *key)
{
	static const char *const pairs[] = {"src", "dst", "src_port", "dst_port"};

	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
		if (g_str_equal(key, pairs[i]))
			return pairs[i ^ 1];
	return key;
}

static bool overlay(struct builder *builder, const void *header, const struct layout *layout,
                    unsigned at)
{
	uint8_t *bytes = builder->out->header;

	for (; header && layout->key; layout++) {
		const char *key =
			builder->direction.reversed ? opposite_key(layout->key) : layout->key;
		struct raw_field field = {.bit_offset = (uint16_t)(8 * at + layout->bit_offset),
		                          .bits = layout->bits};

		field.start = get_bits(bytes, field.bit_offset, field.bits);
		if (!read_pattern(builder->planner, child(header, key), &field))
			return false;
		/* Clients send a zero address for one that a script only looked at. */
		if (field.start || field.count > 1 || field.bits < IPV4_BITS)
			set_bits(bytes, field.bit_offset, field.bits, field.start);
		if (field.count > 1)
			g_array_append_val(builder->fields, field);
	}
	return true;
}

/* For a field that cannot vary. `*value` has its default on entry. */
static bool read_constant(struct planner *planner, const void *pattern, uint16_t bits,
                          uint32_t *value)
{
	struct raw_field field = {.bits = bits, .start = *value};

	if (!read_pattern(planner, pattern, &field))
		return false;
	*value = (uint32_t)field.start;
	return field.count == 1 || REFUSE(planner, pattern, "must have a single value");
}

/* A length may be 0, which clients fill in, or `known` if that is what it always is. */
static bool check_computed(struct planner *planner, const void *pattern, uint32_t known)
{
	uint32_t value = 0;

	return read_constant(planner, pattern, 16, &value) &&
	       (!value || value == known ||
	        REFUSE(planner, pattern, "cannot be set: lengths follow from the frame size"));
}

static bool read_stack(struct planner *planner, const Otg__Flow *flow, struct stack *stack)
{
	for (size_t i = 0; i < flow->n_packet; i++) {
		const Otg__FlowHeader *header = flow->packet[i];
		bool has_ip = stack->ipv4 || stack->ipv6;

		if (i == 0 && header->ethernet)
			stack->ethernet = header->ethernet;
		else if (i == 0 && header->pfcpause)
			stack->pfc = header->pfcpause;
		else if (i == 0 && header->ethernetpause)
			stack->global_pause = header->ethernetpause;
		else if (i == 1 && stack->ethernet && header->vlan)
			stack->vlan = header->vlan;
		else if (stack->ethernet && !has_ip && header->ipv4)
			stack->ipv4 = header->ipv4;
		else if (stack->ethernet && !has_ip && header->ipv6)
			stack->ipv6 = header->ipv6;
		else if (has_ip && !stack->udp && header->udp)
			stack->udp = header->udp;
		else
			return REFUSE(
				planner, header,
				"%s cannot go here: a packet is one pause header, or ethernet, "
				"then perhaps one vlan, ipv4 or ipv6, and udp",
				chosen_name(header));
	}
	return true;
}

static bool build_pause(struct builder *builder, const struct stack *stack)
{
	struct link_header link = {.destination = PAUSE_DESTINATION};
	const void *header = stack->pfc ? (const void *)stack->pfc : stack->global_pause;
	uint8_t *bytes = builder->out->header;

	/* Either way, a pause goes to the link's other end. */
	builder->direction.reversed = false;
	if (builder->direction.from)
		link.source = builder->direction.from->settings.mac;
	store_be16(bytes + ethernet_write(bytes, &link, ETHER_MAC_CONTROL),
	           stack->pfc ? PAUSE_OPCODE_PRIORITY : PAUSE_OPCODE_GLOBAL);
	builder->out->header_bytes = ETHERNET_BYTES + 4 + (stack->pfc ? 2 * PRIORITIES : 0);
	return overlay(builder, header, mac_layout, 0) &&
	       overlay(builder, header, type_layout, 0) &&
	       overlay(builder, header, stack->pfc ? pfc_layout : global_pause_layout, 0);
}

static bool overlay_ipv4(struct builder *builder, const Otg__FlowIpv4 *ipv4, unsigned at)
{
	const Otg__FlowIpv4Priority *priority = OR_DEFAULT(ipv4->priority, FLOW_IPV4_PRIORITY);

	return check_computed(builder->planner, ipv4->header_length, IPV4_BYTES / 4) &&
	       check_computed(builder->planner, ipv4->total_length, 0) &&
	       overlay(builder, ipv4, ipv4_layout, at) &&
	       overlay(builder, priority, raw_priority_layout, at) &&
	       overlay(builder, priority->dscp, dscp_layout, at) &&
	       overlay(builder, priority->tos, tos_layout, at);
}

static bool build_ip(struct builder *builder, const struct stack *stack,
                     const struct link_header *link, struct ip_header *ip)
{
	struct raw_flow_settings *out = builder->out;
	bool v4 = ip_is_v4(&ip->source);

	ip->protocol = stack->udp ? PROTOCOL_UDP : v4 ? PROTOCOL_ANY_HOST : PROTOCOL_NONE;
	ip->hop_limit = DEFAULT_HOP_LIMIT;

	unsigned l4 = ip_packet_write(out->header, link, ip);
	unsigned l3 = l4 - (v4 ? IPV4_BYTES : IPV6_BYTES);

	out->header_bytes = l4 + (stack->udp ? UDP_BYTES : 0);
	if (v4)
		ipv4_set_word(out->header + l3, 6, 0); /* the model's default allows fragments */
	if ((stack->ipv4 && !overlay_ipv4(builder, stack->ipv4, l3)) ||
	    (stack->ipv6 && !check_computed(builder->planner, stack->ipv6->payload_length, 0)) ||
	    (stack->udp && !check_computed(builder->planner, stack->udp->length, 0)) ||
	    !overlay(builder, stack->ipv6, ipv6_layout, l3) ||
	    !overlay(builder, stack->udp, udp_layout, l4))
		return false;
	if (v4) {
		ip->source = ip_from_v4(out->header + l3 + 12);
		ip->destination = ip_from_v4(out->header + l3 + 16);
	} else {
		memcpy(&ip->source, out->header + l3 + 8, sizeof(ip->source));
		memcpy(&ip->destination, out->header + l3 + 24, sizeof(ip->destination));
	}
	return true;
}

/* Without a destination MAC, a flow goes to the next hop of a NIC on its port. */
static void choose_next_hop(const struct builder *builder, const struct ip_header *ip)
{
	const struct planner *planner = builder->planner;
	struct raw_flow_settings *out = builder->out;
	uint32_t nic = nic_with_ip(planner, &ip->source);

	if (nic == NO_INDEX || planner->plan->nics[nic].port != out->tx_port)
		nic = planner->first_nic_of_port[out->tx_port];
	if (nic == NO_INDEX ||
	    ip_is_v4(&planner->plan->nics[nic].settings.ip) != ip_is_v4(&ip->source))
		return;
	out->nic = nic;
	out->towards = ip->destination;
}

/* The model's `tpid` is the type that follows the tag, but scripts also give it the tag's own. */
static bool overlay_vlan(struct builder *builder, const Otg__FlowVlan *vlan)
{
	uint32_t type = ETHER_TYPE_NONE;

	if (!read_constant(builder->planner, vlan->tpid, 16, &type))
		return false;
	if (type != ETHER_TYPE_NONE)
		store_be16(builder->out->header + (ether_type_is_vlan((uint16_t)type) ? 12 : 16),
		           (uint16_t)type);
	return overlay(builder, vlan, vlan_layout, ETHERNET_BYTES);
}

static bool has_destination_mac(const struct stack *stack)
{
	return stack->ethernet && stack->ethernet->dst && !chosen(stack->ethernet->dst, "auto");
}

static bool overlay_link(struct builder *builder, const struct stack *stack)
{
	const Otg__FlowEthernet *ethernet = stack->ethernet;
	bool tag_added = !stack->vlan && ether_type_is_vlan(load_be16(builder->out->header + 12));
	/* The way back has a next hop of its own too, which the sender's MAC must not replace. */
	bool sets_macs = !builder->direction.reversed || has_destination_mac(stack);
	uint32_t queue = 0;

	if (ethernet && ethernet->pfc_queue) {
		if (!read_constant(builder->planner, ethernet->pfc_queue, 3, &queue))
			return false;
		builder->out->priority = (int)queue;
	}
	return (!sets_macs || overlay(builder, ethernet, mac_layout, 0)) &&
	       overlay(builder, ethernet, type_layout, tag_added ? VLAN_BYTES : 0) &&
	       (!stack->vlan || overlay_vlan(builder, stack->vlan));
}

static bool build_data(struct builder *builder, const struct stack *stack)
{
	struct raw_flow_settings *out = builder->out;
	const struct plan_nic *from = builder->direction.from, *to = builder->direction.to;
	struct link_header link = {.vlan.tpid = stack->vlan ? ETHER_VLAN : 0};
	struct ip_header ip = {0};

	if (stack->ipv4)
		ip.source = ip.destination = ip_from_v4((const uint8_t[4]){0});
	if (from) {
		if ((stack->ipv4 || stack->ipv6) &&
		    ip_is_v4(&from->settings.ip) != ip_is_v4(&ip.source))
			return REFUSE(builder->planner,
			              stack->ipv4 ? (const void *)stack->ipv4 : stack->ipv6,
			              "is not of the IP version of \"%s\"", from->name);
		link.source = from->settings.mac;
		if (builder->direction.reversed)
			link.destination = to->settings.mac;
		link.vlan = from->settings.vlan.tpid ? from->settings.vlan : link.vlan;
		ip.source = from->settings.ip;
		ip.destination = to->settings.ip;
	} else if (!stack->ipv4 && !stack->ipv6) {
		out->header_bytes =
			ethernet_write(out->header, &link, (enum ether_type)ETHER_TYPE_NONE);
		return overlay_link(builder, stack);
	}
	if (!build_ip(builder, stack, &link, &ip))
		return false;
	if (!has_destination_mac(stack)) {
		if (from) {
			out->nic = (uint32_t)(from - builder->planner->plan->nics);
			out->towards = to->settings.ip;
		} else {
			choose_next_hop(builder, &ip);
		}
	}
	return overlay_link(builder, stack);
}

bool build_raw_headers(struct planner *planner, const Otg__Flow *flow,
                       struct raw_direction direction, struct raw_flow_settings *out)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct raw_field));
	struct builder builder = {planner, direction, out, fields};
	struct stack stack = {0};

	out->nic = NO_INDEX;
	out->priority = -1;
	if (!read_stack(planner, flow, &stack) ||
	    !(stack.pfc || stack.global_pause ? build_pause(&builder, &stack)
	                                      : build_data(&builder, &stack)))
		return false;
	out->field_count = fields->len;
	out->fields = plan_keep(planner->plan, g_array_steal(fields, NULL));
	return true;
}
