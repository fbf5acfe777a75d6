/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/patterns.h"

#include "base/text.h"
#include "otg/plan/header_table.h"

static uint32_t number_at(const ProtobufCMessage *message, const char *key)
{
	return *(const uint32_t *)field_member(message, message_field(message, key));
}

/* Item `i` under `key`: a number, or an address of the kind that has `bits`. Absent, it is left. */
static bool read_value(struct planner *planner, const ProtobufCMessage *message, const char *key,
                       size_t i, unsigned bits, uint128 *value)
{
	const ProtobufCFieldDescriptor *field = message_field(message, key);
	struct mac_addr mac;
	struct ip_addr ip;

	if (i >= field_count(message, field))
		return true;

	const void *item = field_item(message, field, i);

	if (field->type == PROTOBUF_C_TYPE_UINT32) {
		*value = *(const uint32_t *)item;
		return *value == low_bits(*value, bits) ||
		       REFUSE(planner, item, "must be from 0 to %u, not %u",
		              (uint32_t)low_bits(UINT32_MAX, bits), (uint32_t)*value);
	}
	if (bits == MAC_BITS ? !read_mac(planner, item, &mac)
	                     : !read_ip(planner, item, bits == IPV4_BITS, &ip))
		return false;
	*value = bits == MAC_BITS ? load_bits(mac.bytes, 0, bits)
	                          : load_bits(ip.bytes, 128 - bits, bits);
	return true;
}

/* The pairs of a mesh share their lists. */
static bool read_list(struct planner *planner, const ProtobufCMessage *pattern,
                      struct raw_field *field)
{
	size_t count = field_count(pattern, message_field(pattern, "values"));

	if (!count)
		return true;
	field->count = (uint32_t)count;
	field->values = g_hash_table_lookup(planner->value_lists, pattern);
	if (!field->values) {
		field->values = PLAN_NEW(planner, uint128, count);
		g_hash_table_insert(planner->value_lists, (void *)pattern, field->values);
		for (size_t i = 0; i < count; i++)
			if (!read_value(planner, pattern, "values", i, field->bits,
			                &field->values[i]))
				return false;
	}
	field->start = field->values[0];
	return true;
}

static bool read_counter(struct planner *planner, const ProtobufCMessage *counter, bool down,
                         struct raw_field *field)
{
	field->count = number_at(counter, "count");
	field->step = 1;
	if (!read_value(planner, counter, "start", 0, field->bits, &field->start) ||
	    !read_value(planner, counter, "step", 0, field->bits, &field->step))
		return false;
	if (down)
		field->step = low_bits(-field->step, field->bits);
	return true;
}

static bool read_random(struct planner *planner, const ProtobufCMessage *random,
                        struct raw_field *field)
{
	uint128 most = low_bits(UINT32_MAX, field->bits);
	uint32_t seed = number_at(random, "seed") ?: g_random_int();

	field->start = 0;
	if (!read_value(planner, random, "min", 0, field->bits, &field->start) ||
	    !read_value(planner, random, "max", 0, field->bits, &most))
		return false;
	if (most < field->start)
		return REFUSE(planner, random, "min must not be above max");
	field->count = number_at(random, "count");
	field->step = most - field->start + 1;
	/* Fields are all given the seed 1 by default, and should still differ. */
	field->random_key = random_stream(seed, field->bit_offset).state | 1;
	return true;
}

bool read_pattern(struct planner *planner, const void *pattern, struct raw_field *field)
{
	field->count = 1;
	if (pattern_is_automatic(pattern))
		return true;
	if (chosen(pattern, "value"))
		return read_value(planner, pattern, "value", 0, field->bits, &field->start);
	if (chosen(pattern, "values"))
		return read_list(planner, pattern, field);

	const void *arm = header_pattern(pattern, chosen_name(pattern));

	return chosen(pattern, "random")
	               ? read_random(planner, arm, field)
	               : read_counter(planner, arm, chosen(pattern, "decrement"), field);
}

bool pattern_is_unseeded(const void *pattern)
{
	return chosen(pattern, "random") && !number_at(header_pattern(pattern, "random"), "seed");
}

char *read_hex_digits(struct planner *planner, char *const *text)
{
	const char *start = without_0x(*text);
	g_autoptr(GString) digits = g_string_new(NULL);

	for (const char *at = start; *at; at++) {
		if (g_ascii_isxdigit(*at)) {
			g_string_append_c(digits, *at);
		} else if (*at != ' ' && *at != ':') {
			REFUSE(planner, text,
			       "character %td is not a hexadecimal digit, a space or a colon",
			       at - *text + 1);
			return NULL;
		}
	}
	if (digits->len)
		return g_string_free(g_steal_pointer(&digits), false);
	REFUSE(planner, text, "has no hexadecimal digits");
	return NULL;
}
