/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/raw_frame.h"

#include <glib.h>

#include "nic/sender.h"

static unsigned __int128 field_value(const struct raw_field *field, uint32_t position)
{
	return field->values ? field->values[position] : field->start + position * field->step;
}

/* Flip the bits of the field that are set in `value`, and return their share of a checksum. */
static inline uint64_t flip_field(uint8_t *head, const struct raw_field *field,
                                  unsigned __int128 value)
{
	uint64_t sum = 0;

	for (unsigned left = field->bits; left; value >>= 32) {
		unsigned bits = MIN(left, 32), end = field->bit_offset + left, first = end - bits;
		uint64_t piece = (uint64_t)value & ((UINT64_C(1) << bits) - 1);
		uint8_t *at = head + first / 8;

		store_be64(at, load_be64(at) ^ piece << (64 - first % 8 - bits));
		sum += piece << (-end % 16);
		left -= bits;
	}
	return sum;
}

static void clear_field(uint8_t *head, const struct raw_field *field)
{
	for (unsigned bit = field->bit_offset; bit < field->bit_offset + field->bits; bit++)
		head[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);
}

static unsigned network_offset(const uint8_t *head)
{
	return ETHERNET_BYTES + (ether_type_is_vlan(load_be16(head + 12)) ? VLAN_BYTES : 0);
}

static void prepare_udp(struct raw_template *template, unsigned offset)
{
	uint8_t *udp = template->head + offset;
	uint16_t length = (uint16_t)(template->length - offset);

	template->udp = (uint16_t)offset;
	store_be16(udp + 4, length);
	store_be16(udp + 6, 0);
	/* The addresses of the pseudo-header lie just before the UDP header. */
	template->udp_sum = (uint16_t)~internet_checksum(template->head + template->addresses,
	                                                 offset + UDP_BYTES - template->addresses,
	                                                 PROTOCOL_UDP + length);
}

static void prepare_ip(struct raw_template *template, unsigned offset, bool v4)
{
	uint8_t *ip = template->head + offset;
	unsigned end = offset + (v4 ? IPV4_BYTES : IPV6_BYTES);

	if (end > template->settings->header_bytes)
		return;
	template->ip = (uint16_t)offset;
	template->addresses = (uint16_t)(offset + (v4 ? 12 : 8));
	if (v4) {
		template->ipv4_checksum = (uint16_t)(offset + 10);
		store_be16(ip + 2, (uint16_t)(template->length - offset));
		store_be16(ip + 10, 0);
		template->ip_sum = (uint16_t)~internet_checksum(ip, IPV4_BYTES, 0);
		store_be16(ip + 10, (uint16_t) ~template->ip_sum);
	} else {
		store_be16(ip + 4, (uint16_t)(template->length - end));
	}
	if (ip[v4 ? 9 : 6] == PROTOCOL_UDP && end + UDP_BYTES <= template->settings->header_bytes)
		prepare_udp(template, end);
}

void raw_template_init(struct raw_template *template, const struct raw_flow_settings *settings)
{
	unsigned l3 = network_offset(settings->header);
	uint16_t type = load_be16(settings->header + l3 - 2);

	*template = (struct raw_template){
		.settings = settings,
		.length = (uint16_t)(settings->frame_bytes - FCS_BYTES),
		.stored = (uint16_t)settings->header_bytes,
		.varies = settings->field_count > 0,
		.is_pause = type == ETHER_MAC_CONTROL,
	};
	memcpy(template->head, settings->header, settings->header_bytes);
	for (uint32_t i = 0; i < settings->field_count; i++)
		clear_field(template->head, &settings->fields[i]);
	if (type == ETHER_IPV4 || type == ETHER_IPV6)
		prepare_ip(template, l3, type == ETHER_IPV4);
	if (!template->is_pause) {
		template->tag = template->stored;
		template->stored += RAW_TAG_BYTES;
	}
	if (template->stored + sizeof(uint32_t) > template->length)
		template->stored = template->length;
}

void raw_template_set_pattern(struct raw_template *template, const uint8_t *pattern)
{
	/* The rest of a pause frame of the standard's length is reserved, and zeros. */
	if (template->is_pause) {
		template->stored = MAX(template->stored, MIN_FRAME_BYTES);
		if (template->stored + sizeof(uint32_t) > template->length)
			template->stored = template->length;
		frame_fill(template->head, pattern, template->stored, FRAME_HEAD_BYTES);
		return;
	}

	unsigned from = template->tag + RAW_TAG_BYTES;
	unsigned to =
		template->length - (template->stored < template->length ? sizeof(uint32_t) : 0);

	frame_fill(template->head, pattern, from, FRAME_HEAD_BYTES);
	for (unsigned at = from; template->udp && at < to; at++)
		template->udp_sum += (uint32_t)pattern[at] << (at % 2 ? 0 : 8);
}

uint64_t raw_template_vary(const struct raw_template *template, const uint32_t *positions,
                           uint8_t *out)
{
	const struct raw_flow_settings *settings = template->settings;
	uint64_t ip_sum = template->ip_sum, udp_sum = 0;

	for (uint32_t i = 0; i < settings->field_count; i++) {
		const struct raw_field *field = &settings->fields[i];
		uint64_t sum = flip_field(out, field, field_value(field, positions[i]));
		unsigned offset = field->bit_offset / 8U;

		if (offset - template->ip < IPV4_BYTES)
			ip_sum += sum;
		if (offset >= template->addresses)
			udp_sum += sum;
	}
	if (template->ipv4_checksum)
		store_be16(out + template->ipv4_checksum, checksum_of_sum(ip_sum));
	return udp_sum;
}

/* The bits that decide a frame's priority; none if nothing does. */
static struct raw_field priority_bits(const struct raw_template *template)
{
	if (template->is_pause || template->settings->priority >= 0)
		return (struct raw_field){0};
	if (template->ip)
		return (struct raw_field){.bit_offset = template->ip * 8 +
		                                        (template->ipv4_checksum ? 8 : 4),
		                          .bits = 6};
	if (network_offset(template->head) > ETHERNET_BYTES)
		return (struct raw_field){.bit_offset = ETHERNET_BYTES * 8, .bits = 3};
	return (struct raw_field){0};
}

static bool overlap(const struct raw_field *a, const struct raw_field *b)
{
	return a->bit_offset < b->bit_offset + b->bits && b->bit_offset < a->bit_offset + a->bits;
}

static uint8_t priority_of(const struct raw_template *template, const uint8_t *dscp_to_priority,
                           uint32_t index)
{
	const struct raw_flow_settings *settings = template->settings;
	struct raw_field source = priority_bits(template);
	uint8_t head[FRAME_HEAD_BYTES];

	if (!source.bits)
		return template->is_pause ? PRIORITY_UNPAUSABLE
		                          : (uint8_t)MAX(settings->priority, 0);
	memcpy(head, template->head, sizeof(head));
	for (uint32_t i = 0; i < settings->field_count; i++) {
		const struct raw_field *field = &settings->fields[i];

		flip_field(head, field, field_value(field, index % field->count));
	}

	uint16_t word =
		(uint16_t)(load_be16(head + source.bit_offset / 8) << source.bit_offset % 8);
	uint8_t value = (uint8_t)(word >> (16 - source.bits));

	return template->ip ? dscp_to_priority[value] : value;
}

static uint32_t common_cycle(uint32_t cycle, uint32_t other)
{
	uint32_t multiple = cycle;

	while (multiple % other && multiple < RAW_PRIORITY_CYCLE_MAX)
		multiple += cycle;
	return MIN(multiple, RAW_PRIORITY_CYCLE_MAX);
}

uint8_t *raw_template_priorities(const struct raw_template *template,
                                 const uint8_t *dscp_to_priority, uint32_t *count)
{
	const struct raw_flow_settings *settings = template->settings;
	struct raw_field source = priority_bits(template);

	*count = 1;
	for (uint32_t i = 0; i < settings->field_count; i++)
		if (overlap(&settings->fields[i], &source))
			*count = common_cycle(*count, settings->fields[i].count);

	uint8_t *priorities = g_malloc(*count);

	for (uint32_t i = 0; i < *count; i++)
		priorities[i] = priority_of(template, dscp_to_priority, i);
	return priorities;
}
