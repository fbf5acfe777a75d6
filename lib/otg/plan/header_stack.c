/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/header_stack.h"

#include "otg/plan/patterns.h"

#define GRE_BYTES_WITHOUT_CHECKSUM 4

static bool may_follow(const struct layer *before, const struct layer *layer)
{
	if (!before)
		return layer->id == HEADER_ETHERNET || layer->id == HEADER_CUSTOM ||
		       layer_is_pause(layer);
	if (layer_is_pause(before) || layer_is_pause(layer))
		return false;
	return before->id == HEADER_CUSTOM || layer->id == HEADER_CUSTOM ||
	       header_kinds[layer->id].codes[header_kinds[before->id].carries];
}

static bool refuse_order(struct planner *planner, const Otg__FlowHeader *header,
                         const struct layer *before)
{
	g_autoptr(GString) allowed = g_string_new(NULL);

	for (enum header_id id = 0; id < HEADER_COUNT; id++)
		if (may_follow(before, &(struct layer){.id = id}))
			g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "",
			                       header_kinds[id].name);
	if (!before)
		return REFUSE(planner, header, "%s cannot come first; these can: %s",
		              chosen_name(header), allowed->str);
	return REFUSE(planner, header, "%s cannot follow %s; %s%s", chosen_name(header),
	              header_kinds[before->id].name, allowed->len ? "these can: " : "nothing can",
	              allowed->str);
}

static bool measure_custom(struct planner *planner, const Otg__FlowCustom *custom, size_t *bytes)
{
	g_autofree char *digits = read_hex_digits(planner, &custom->bytes);

	if (!digits)
		return false;
	*bytes = strlen(digits) / 2;
	return strlen(digits) % 2 == 0 ||
	       REFUSE(planner, &custom->bytes, "has an odd number of hexadecimal digits");
}

static bool measure_gre(struct planner *planner, const Otg__FlowGre *gre, size_t *bytes)
{
	struct raw_field present = {.bits = 1};

	if (!read_pattern(planner, gre->checksum_present, &present))
		return false;
	if (!present.start)
		*bytes = GRE_BYTES_WITHOUT_CHECKSUM;
	return present.count == 1 ||
	       REFUSE(planner, gre->checksum_present,
	              "must have a single value, as it decides the header's length");
}

static void add_layer(struct header_stack *stack, enum header_id id, const void *header,
                      size_t bytes)
{
	const struct layer *before = stack->count ? &stack->layers[stack->count - 1] : NULL;
	uint8_t padding = before ? before->padding : 0;

	/* OTG's conformance tests expect room for an FCS after a frame inside VXLAN. */
	if (before && before->id == HEADER_VXLAN && id == HEADER_ETHERNET)
		padding = FCS_BYTES;
	stack->layers[stack->count++] =
		(struct layer){id, header, (uint16_t)stack->bytes, (uint16_t)bytes, padding};
	stack->bytes += (uint32_t)bytes;
}

static void add_unlisted(struct header_stack *stack, enum header_id id)
{
	add_layer(stack, id, NULL, header_kinds[id].bytes);
}

static bool add_listed(struct planner *planner, const Otg__FlowHeader *listed,
                       struct header_stack *stack)
{
	const struct layer *before = stack->count ? &stack->layers[stack->count - 1] : NULL;
	enum header_id id = header_named(chosen_name(listed));
	size_t bytes = header_kinds[id].bytes;

	if (!may_follow(before, &(struct layer){.id = id}))
		return refuse_order(planner, listed, before);
	if (id != HEADER_CUSTOM && stack->bytes % 2)
		return REFUSE(planner, listed,
		              "would begin at an odd offset; give the custom bytes before it an "
		              "even length");
	if ((listed->custom && !measure_custom(planner, listed->custom, &bytes)) ||
	    (listed->gre && !measure_gre(planner, listed->gre, &bytes)))
		return false;
	if (stack->bytes + bytes > RAW_HEADER_MAX_BYTES)
		return REFUSE(planner, listed,
		              "makes the headers %zu bytes long, and the limit is %d",
		              stack->bytes + bytes, RAW_HEADER_MAX_BYTES);
	add_layer(stack, id, header_pattern(listed, chosen_name(listed)), bytes);
	return true;
}

static bool has_only_link_headers(const struct header_stack *stack)
{
	for (uint32_t i = 0; i < stack->count; i++)
		if (stack->layers[i].id != HEADER_ETHERNET && stack->layers[i].id != HEADER_VLAN)
			return false;
	return true;
}

static void add_ip_of_device(struct header_stack *stack, const struct plan_nic *device)
{
	if (device && has_only_link_headers(stack))
		add_unlisted(stack, ip_is_v4(&device->settings.ip) ? HEADER_IPV4 : HEADER_IPV6);
}

static bool needs_ip_before(const Otg__FlowHeader *header)
{
	const uint16_t *codes = header_kinds[header_named(chosen_name(header))].codes;

	return codes[CARRIES_IP_PROTOCOL] && !codes[CARRIES_GRE_TYPE];
}

bool read_header_stack(struct planner *planner, Otg__FlowHeader *const *headers, size_t count,
                       const struct plan_nic *device, struct header_stack *stack)
{
	stack->count = stack->bytes = 0;
	if (!count)
		add_unlisted(stack, HEADER_ETHERNET);
	else if (!add_listed(planner, headers[0], stack))
		return false;
	if (device && device->settings.vlan.tpid && stack->layers[0].id == HEADER_ETHERNET &&
	    (count < 2 || !headers[1]->vlan))
		add_unlisted(stack, HEADER_VLAN);
	for (size_t i = 1; i < count; i++) {
		if (needs_ip_before(headers[i]))
			add_ip_of_device(stack, device);
		if (!add_listed(planner, headers[i], stack))
			return false;
	}
	add_ip_of_device(stack, device);
	return stack->bytes >= ETHERNET_BYTES ||
	       REFUSE(planner, headers[0],
	              "a packet needs at least the %d bytes of an Ethernet header", ETHERNET_BYTES);
}

const struct layer *next_layer(const struct header_stack *stack, const struct layer *layer)
{
	return layer + 1 < stack->layers + stack->count ? layer + 1 : NULL;
}

const struct layer *last_ip_before(const struct header_stack *stack, const struct layer *layer)
{
	while (layer > stack->layers)
		if (layer_is_ip(--layer))
			return layer;
	return NULL;
}

const struct layer *network_layer(const struct header_stack *stack)
{
	const struct layer *layer = stack->layers;

	while (layer && !layer_is_ip(layer) && layer->id != HEADER_ARP)
		layer = next_layer(stack, layer);
	return layer;
}
