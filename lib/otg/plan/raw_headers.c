/* SPDX-License-Identifier: BSD-3-Clause */
/* Each header is written first with its defaults, and then overlaid with its patterns. */

#include "otg/plan/raw_headers.h"

#include "otg/plan/header_defaults.h"
#include "otg/plan/metric_tags.h"
#include "otg/plan/patterns.h"

#define PFC_QUEUE_BITS 3

struct builder {
	struct planner *planner;
	struct raw_direction direction;
	struct metric_tags *tags;
	struct raw_flow_settings *out;
	bool is_egress;
	bool has_values; /* other than the defaults */
	struct header_stack stack;
	GArray *fields, *lengths, *checksums;
};

/* A later pattern for the same bits replaces an earlier one. */
static void set_field(struct builder *builder, const struct raw_field *field)
{
	uint8_t *header = builder->out->header;
	uint128 first = raw_field_of_frame(field, 0);

	for (guint i = builder->fields->len; i--;)
		if (raw_field_overlaps(&g_array_index(builder->fields, struct raw_field, i),
		                       field->bit_offset, field->bits))
			g_array_remove_index(builder->fields, i);
	builder->has_values |=
		field->count > 1 || first != load_bits(header, field->bit_offset, field->bits);
	store_bits(header, field->bit_offset, field->bits, first);
	if (field->count > 1)
		g_array_append_vals(builder->fields, field, 1);
}

/* Custom bytes after an IPv4 header are its options, as far as its header_length takes them in. */
static uint16_t end_of_ipv4(const struct builder *builder, const struct layer *layer)
{
	unsigned end = layer->offset + 4 * (builder->out->header[layer->offset] & 0xfU);
	unsigned least = layer->offset + layer->bytes;

	return (uint16_t)(end > least && end <= builder->stack.bytes ? end : least);
}

static bool add_checksum(struct builder *builder, const struct layer *layer,
                         const struct header_field *field, const Otg__ChecksumPattern *pattern)
{
	const struct layer *ip = last_ip_before(&builder->stack, layer);
	struct raw_checksum checksum = {
		.at = (uint16_t)(layer->offset + field->bit_offset / 8),
		.from = layer->offset,
		.to = field->role == FIELD_HEADER_CHECKSUM ? end_of_ipv4(builder, layer) : 0,
		.padding = layer->padding,
		.is_bad = pattern &&
	                  pattern->generated == OTG__CHECKSUM_PATTERN__GENERATED__ENUM__bad,
	};

	builder->has_values |= pattern && (checksum.is_bad || chosen(pattern, "custom"));
	if (pattern && chosen(pattern, "custom"))
		store_be16(builder->out->header + checksum.at, (uint16_t)pattern->custom);
	if (builder->is_egress || (pattern && chosen(pattern, "custom")))
		return true;
	if (field->role == FIELD_PSEUDO_CHECKSUM) {
		if (!ip)
			return REFUSE(builder->planner, layer->header,
			              "needs an ipv4 or ipv6 header before it, or else a custom "
			              "checksum");
		checksum.address_bytes = ip->id == HEADER_IPV4 ? 2 * 4 : 2 * 16;
		checksum.addresses = (uint16_t)(ip->offset + ip->bytes - checksum.address_bytes);
		checksum.protocol = (uint8_t)header_kinds[layer->id].codes[CARRIES_IP_PROTOCOL];
	}
	g_array_append_val(builder->checksums, checksum);
	return builder->checksums->len <= RAW_MAX_CHECKSUMS ||
	       REFUSE(builder->planner, layer->header,
	              "a packet has at most %d generated checksums", RAW_MAX_CHECKSUMS);
}

static const char *opposite_key(const char *key)
{
	static const char *const pairs[] = {"src", "dst", "src_port", "dst_port"};

	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
		if (g_str_equal(key, pairs[i]))
			return pairs[i ^ 1];
	return key;
}

static bool has_destination_mac(const struct builder *builder)
{
	const struct layer *first = builder->stack.layers;

	return first->id != HEADER_ETHERNET ||
	       !pattern_is_automatic(header_pattern(first->header, "dst"));
}

/*
 * On the way back, sources and destinations change places. But a pause still goes to the link's
 * other end, and a tunnel's destination port must still name the header that follows.
 */
static bool swaps_ends(const struct builder *builder, const struct layer *layer)
{
	const struct layer *next = next_layer(&builder->stack, layer);
	bool is_tunnel = layer->id == HEADER_UDP && next && next->id != HEADER_CUSTOM;

	return builder->direction.reversed && !layer_is_pause(layer) && !is_tunnel;
}

static const void *pattern_of(const struct builder *builder, const struct layer *layer,
                              const struct header_field *field)
{
	return header_pattern(layer->header,
	                      swaps_ends(builder, layer) ? opposite_key(field->key) : field->key);
}

/* Clients send the model's default for a field that a script only looked at. */
static bool is_left_out(const struct header_field *field, const struct raw_field *read)
{
	if (read->count > 1 || read->random_key)
		return false;
	if (field->role == FIELD_VLAN_TYPE)
		return read->start == field->preset;
	if (field->role == FIELD_NEXT)
		return !read->start && !field->preset;
	return !read->start && field->role != FIELD_NUMBER && field->role != FIELD_BOTTOM;
}

/* Two type fields are written elsewhere in the frame than OTG's model places them. */
static void move_type(const struct builder *builder, const struct layer *layer,
                      const struct header_field *field, struct raw_field *read)
{
	const struct layer *next = next_layer(&builder->stack, layer);

	/* The model's `tpid` is the type after the tag, but scripts also give it the tag's own. */
	if (field->role == FIELD_VLAN_TYPE && !builder->is_egress &&
	    ether_type_is_vlan((uint16_t)read->start))
		read->bit_offset -= 8 * VLAN_BYTES;
	/* A device's own VLAN tag comes between the Ethernet header and the type that the flow
	 * gives. */
	if (field->role == FIELD_NEXT && next && next->id == HEADER_VLAN && !next->header)
		read->bit_offset += 8 * VLAN_BYTES;
}

static bool overlay_field(struct builder *builder, const struct layer *layer,
                          const struct header_field *field)
{
	const void *pattern = pattern_of(builder, layer, field);
	const struct raw_field place = {.bit_offset =
	                                        (uint16_t)(8 * layer->offset + field->bit_offset),
	                                .bits = field->bits,
	                                .count = 1};
	struct raw_field read = place;
	bool is_length = field->role == FIELD_LENGTH || field->role == FIELD_PAYLOAD_LENGTH;
	bool is_outer_mac = !layer->offset && field->bits == MAC_BITS;

	read.start = load_bits(builder->out->header, read.bit_offset, read.bits);
	if (!read_pattern(builder->planner, pattern, &read))
		return false;

	/* The way back has a next hop of its own, which the sender's MAC must not replace. */
	bool is_automatic =
		pattern_is_automatic(pattern) || is_left_out(field, &read) ||
		(is_outer_mac && builder->direction.reversed && !has_destination_mac(builder));

	if (is_automatic)
		read = place;
	move_type(builder, layer, field, &read);
	if (is_automatic)
		read.start = load_bits(builder->out->header, read.bit_offset, read.bits);
	else
		set_field(builder, &read);
	if (is_automatic && is_length) {
		struct raw_length length = {read.bit_offset / 8, layer->offset + layer->padding};

		length.less += field->role == FIELD_PAYLOAD_LENGTH ? layer->bytes : 0;
		g_array_append_val(builder->lengths, length);
	}
	if (!builder->is_egress && has_metric_tags(pattern) &&
	    ((is_automatic && is_length) ||
	     (is_outer_mac && !field->bit_offset && !builder->direction.reversed &&
	      !has_destination_mac(builder))))
		return REFUSE(builder->planner, pattern,
		              "is filled in as frames are sent, so it can have metric tags only in "
		              "egress_packet");
	return add_field_tags(builder->tags, pattern, &read);
}

static void warn_of_absent_field(struct builder *builder, const struct layer *layer,
                                 const struct header_field *field)
{
	const void *pattern = header_pattern(layer->header, field->key);

	if (pattern)
		warn(builder->planner, pattern,
		     "no effect: the header has this field only if checksum_present is 1");
}

static bool overlay_pfc_queue(struct builder *builder, const struct layer *layer)
{
	const void *pattern = header_pattern(layer->header, "pfc_queue");
	struct raw_field queue = {.bits = PFC_QUEUE_BITS};

	if (!read_pattern(builder->planner, pattern, &queue))
		return false;
	if (builder->is_egress && has_metric_tags(pattern))
		return REFUSE(builder->planner, pattern,
		              "is not in the frame, so a receiver cannot count by it");
	if (pattern && layer->offset)
		warn(builder->planner, pattern,
		     "no effect: only the outermost header picks the queue");
	else if (pattern)
		builder->out->pfc_queue =
			plan_keep(builder->planner->plan, g_memdup2(&queue, sizeof(queue)));
	return add_field_tags(builder->tags, pattern, &queue);
}

static bool overlay(struct builder *builder, const struct layer *layer)
{
	for (const struct header_field *field = header_kinds[layer->id].fields; field->key;
	     field++) {
		bool is_checksum = field->role == FIELD_HEADER_CHECKSUM ||
		                   field->role == FIELD_CHECKSUM ||
		                   field->role == FIELD_PSEUDO_CHECKSUM;

		if (field->bit_offset >= 8 * layer->bytes)
			warn_of_absent_field(builder, layer, field);
		else if (is_checksum ? !add_checksum(builder, layer, field,
		                                     header_pattern(layer->header, field->key))
		                     : !overlay_field(builder, layer, field))
			return false;
	}
	if (layer->id == HEADER_CUSTOM)
		return add_custom_tags(builder->tags, layer->header,
		                       builder->out->header + layer->offset, layer->offset,
		                       layer->bytes);
	return layer->id != HEADER_ETHERNET || overlay_pfc_queue(builder, layer);
}

static bool build(struct builder *builder, Otg__FlowHeader *const *headers, size_t count)
{
	const struct plan_nic *device =
		builder->is_egress ? builder->direction.to : builder->direction.from;
	struct header_stack *stack = &builder->stack;

	if (!read_header_stack(builder->planner, headers, count, device, stack))
		return false;

	const struct layer *network = network_layer(stack);

	if (!builder->is_egress && device && network && layer_is_ip(network) &&
	    ip_is_v4(&device->settings.ip) != (network->id == HEADER_IPV4))
		return REFUSE(builder->planner, network->header,
		              "is not of the same IP version as the sending address \"%s\"",
		              device->name);
	write_header_defaults(builder->planner, stack, builder->direction, builder->out->header);
	for (const struct layer *layer = stack->layers; layer; layer = next_layer(stack, layer))
		if (!overlay(builder, layer))
			return false;
	builder->out->header_bytes = stack->bytes;
	builder->out->padding = stack->layers[stack->count - 1].padding;
	return true;
}

static bool varies(const struct builder *builder, unsigned bit_offset, unsigned bits)
{
	for (guint i = 0; i < builder->fields->len; i++)
		if (raw_field_overlaps(&g_array_index(builder->fields, struct raw_field, i),
		                       bit_offset, bits))
			return true;
	return false;
}

/*
 * List the type fields by which a receiver knows the flow's frames. Those that the network may
 * change are left out: the type before a VLAN tag, and the port of a final UDP header.
 */
static void note_types(const struct builder *builder)
{
	unsigned count = 0;

	for (const struct layer *layer = builder->stack.layers; layer;
	     layer = next_layer(&builder->stack, layer)) {
		const struct layer *next = next_layer(&builder->stack, layer);

		if (next ? next->id == HEADER_VLAN : layer->id == HEADER_UDP)
			continue;
		for (const struct header_field *field = header_kinds[layer->id].fields; field->key;
		     field++) {
			unsigned end = 8 * layer->offset + field->bit_offset + field->bits;

			if ((field->role == FIELD_NEXT || field->role == FIELD_VLAN_TYPE) &&
			    count < RAW_MAX_TYPES && !varies(builder, end - 8, 8))
				builder->out->types[count++] = (uint16_t)(end / 8 - 1);
		}
	}
}

/* egress_packet is built like a packet, only to find where its metric tags lie. */
static bool read_egress(const struct builder *sent, const Otg__Flow *flow)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct raw_field));
	g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(struct raw_length));
	struct builder builder = {
		.planner = sent->planner,
		.direction = sent->direction,
		.tags = sent->tags,
		.out = &(struct raw_flow_settings){0},
		.is_egress = true,
		.fields = fields,
		.lengths = lengths,
	};

	sent->tags->sent_count = sent->tags->count;
	/* A tag counts what arrives in its own field, whichever way the flow goes. */
	builder.direction.reversed = false;
	if (!flow->n_egress_packet)
		return true;
	if (!build(&builder, flow->egress_packet, flow->n_egress_packet))
		return false;
	if (builder.has_values)
		warn(sent->planner, &flow->egress_packet,
		     "the values of its fields have no effect: only metric_tags do");
	return true;
}

static void *keep_array(struct planner *planner, GArray *array, uint32_t *count)
{
	*count = array->len;
	return plan_keep(planner->plan, g_array_steal(array, NULL));
}

bool build_raw_headers(struct planner *planner, const Otg__Flow *flow,
                       struct raw_direction direction, struct raw_flow_settings *out)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct raw_field));
	g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(struct raw_length));
	g_autoptr(GArray) checksums = g_array_new(false, false, sizeof(struct raw_checksum));
	struct metric_tags tags = {.planner = planner};
	struct builder builder = {
		.planner = planner,
		.direction = direction,
		.tags = &tags,
		.out = out,
		.fields = fields,
		.lengths = lengths,
		.checksums = checksums,
	};

	if (!build(&builder, flow->packet, flow->n_packet) || !read_egress(&builder, flow))
		return false;
	note_types(&builder);
	out->nic = NO_INDEX;
	if (!has_destination_mac(&builder))
		choose_destination_mac(planner, &builder.stack, direction, out);
	out->fields = keep_array(planner, fields, &out->field_count);
	out->lengths = keep_array(planner, lengths, &out->length_count);
	out->checksums = keep_array(planner, checksums, &out->checksum_count);
	return plan_breakdown(&tags, flow, out);
}
