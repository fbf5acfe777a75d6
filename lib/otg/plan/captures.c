/* SPDX-License-Identifier: BSD-3-Clause */
/* captures: which frames each port keeps. */

#include "otg/plan/header_table.h"
#include "otg/plan/patterns.h"

#define DEFAULT_CUSTOM_BITS 8
#define MOST_BITS 128

struct filter_reader {
	struct planner *planner;
	GArray *matches;
	struct frame_match end; /* of the filter that was read last */
	uint32_t vlans;
};

/* A number of at most `bits`. Left out, it is 0. */
static bool read_number(struct planner *planner, char *const *text, unsigned bits, uint128 *value)
{
	g_autofree char *digits = *text ? read_hex_digits(planner, text) : g_strdup("");

	if (!digits)
		return false;
	if (*text && !g_regex_match_simple("^[^:]*$|^(0x)?(..:)*..$", *text, 0, 0))
		return REFUSE(planner, text,
		              "may have colons only between bytes, not as in \"%s\"; write an IPv6 "
		              "address with all its 32 digits",
		              *text);
	*value = 0;
	for (const char *digit = digits; *digit; digit++) {
		bool overflows = *value >> (MOST_BITS - 4);

		*value = *value << 4 | (unsigned)g_ascii_xdigit_value(*digit);
		if (overflows || *value != low_bits(*value, bits))
			return REFUSE(planner, text, "\"%s\" does not fit the field's %u bit%s",
			              *text, bits, bits == 1 ? "" : "s");
	}
	return true;
}

static bool add_match(struct filter_reader *reader, struct frame_match match, char *const *value,
                      char *const *mask)
{
	if (!read_number(reader->planner, value, match.bits, &match.value) ||
	    !read_number(reader->planner, mask, MOST_BITS, &match.ignored))
		return false;
	if (low_bits(~match.ignored, match.bits))
		g_array_append_val(reader->matches, match);
	else
		warn(reader->planner, mask,
		     "the field is not compared: the bits that a mask sets are ignored, and this "
		     "mask sets them all. A mask of 0 compares the whole field");
	return true;
}

static bool read_custom(struct filter_reader *reader, const Otg__CaptureCustom *custom)
{
	struct frame_match match = reader->end;

	match.bit_offset += custom->offset;
	match.bits = custom->bit_length;
	match.negate = custom->negate;
	/* Clients fill in 8, where the model says that the value's own length counts. */
	if (custom->value && match.bits == DEFAULT_CUSTOM_BITS) {
		g_autofree char *digits = read_hex_digits(reader->planner, &custom->value);

		if (!digits)
			return false;
		match.bits = (uint32_t)MIN((strlen(digits) + 1) / 2 * 8, MOST_BITS);
	}
	reader->end.bit_offset = match.bit_offset + match.bits;
	return add_match(reader, match, &custom->value, &custom->mask);
}

static bool read_header(struct filter_reader *reader, const Otg__CaptureFilter *filter)
{
	static const enum match_anchor anchors[HEADER_COUNT] = {
		[HEADER_VLAN] = MATCH_VLAN, [HEADER_IPV4] = MATCH_IPV4, [HEADER_IPV6] = MATCH_IPV6};
	enum header_id id = header_named(chosen_name(filter));
	const void *header = header_pattern(filter, chosen_name(filter));
	struct frame_match match = {.anchor = anchors[id], .vlan = reader->vlans};

	reader->vlans += id == HEADER_VLAN;
	reader->end = match;
	reader->end.bit_offset = 8 * header_kinds[id].bytes;
	/* Even with no fields, it asks for the header. */
	g_array_append_val(reader->matches, reader->end);
	for (const struct header_field *field = header_kinds[id].fields; field->key; field++) {
		if (!field->filter_key && strchr(field->key, '.'))
			continue;

		const Otg__CaptureField *given =
			header_pattern(header, field->filter_key ?: field->key);

		match.bit_offset = field->bit_offset;
		match.bits = field->bits;
		match.negate = given && given->negate;
		if (given && !add_match(reader, match, &given->value, &given->mask))
			return false;
	}
	return true;
}

static bool read_filter(struct planner *planner, const Otg__Capture *capture,
                        struct frame_filter *out)
{
	g_autoptr(GArray) matches = g_array_new(false, false, sizeof(struct frame_match));
	struct filter_reader reader = {.planner = planner, .matches = matches};

	for (size_t i = 0; i < capture->n_filters; i++) {
		const Otg__CaptureFilter *filter = capture->filters[i];

		if (filter->custom ? !read_custom(&reader, filter->custom)
		                   : !read_header(&reader, filter))
			return false;
	}
	out->snap_length = capture->packet_size;
	out->match_count = matches->len;
	out->matches = plan_keep(planner->plan, g_array_steal(matches, NULL));
	return true;
}

/* OTG fetches one file for a port, so its captures must agree on what kind of file that is. */
static bool add_to_port(struct planner *planner, const Otg__Capture *capture,
                        char *const *port_name, const struct frame_filter *filter,
                        struct plan_capture *out, GArray *filters)
{
	bool pcapng = capture->format == OTG__CAPTURE__FORMAT__ENUM__pcapng;
	uint64_t max_bytes = capture->max_file_size ?: OTG_MAX_CAPTURE_BYTES;

	if (filters->len && (out->pcapng != pcapng || out->overwrite != (bool)capture->overwrite ||
	                     out->max_bytes != max_bytes))
		return REFUSE(planner, port_name,
		              "\"%s\" is in an earlier capture with another format, overwrite or "
		              "max_file_size",
		              *port_name);
	if (filters->len == OTG_MAX_CAPTURES_PER_PORT)
		return REFUSE(planner, port_name, "\"%s\" is in more captures than the limit of %d",
		              *port_name, OTG_MAX_CAPTURES_PER_PORT);
	out->pcapng = pcapng;
	out->overwrite = capture->overwrite;
	out->max_bytes = max_bytes;
	g_array_append_vals(filters, filter, 1);
	return true;
}

/* `filters` has an array for each of the plan's captures; `places` finds a port's. */
static bool read_capture(struct planner *planner, const Otg__Capture *capture, GPtrArray *filters,
                         uint32_t *places)
{
	struct plan *plan = planner->plan;
	struct frame_filter filter;
	uint32_t port;

	if (!read_filter(planner, capture, &filter))
		return false;
	for (char *const *name = capture->port_names;
	     name < capture->port_names + capture->n_port_names; name++) {
		if (!names_find(planner->ports, name, &port))
			return false;
		if (places[port] == NO_INDEX) {
			places[port] = plan->capture_count++;
			plan->captures[places[port]].port = port;
			g_ptr_array_add(filters, g_array_new(false, false, sizeof(filter)));
		}
		if (!add_to_port(planner, capture, name, &filter, &plan->captures[places[port]],
		                 filters->pdata[places[port]]))
			return false;
	}
	return true;
}

bool plan_captures(struct planner *planner)
{
	struct plan *plan = planner->plan;
	g_autoptr(Names) names = names_new(&planner->reading, "capture");
	g_autoptr(GPtrArray) filters =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autofree uint32_t *places = g_new(uint32_t, plan->port_count);

	for (uint32_t port = 0; port < plan->port_count; port++)
		places[port] = NO_INDEX;
	plan->captures = PLAN_NEW(planner, struct plan_capture, plan->port_count);
	for (size_t c = 0; c < planner->config->n_captures; c++) {
		const Otg__Capture *capture = planner->config->captures[c];

		if (!names_add(names, &capture->name, 0) ||
		    !read_capture(planner, capture, filters, places))
			return false;
	}
	for (uint32_t i = 0; i < plan->capture_count; i++) {
		GArray *own = filters->pdata[i];

		plan->captures[i].filter_count = own->len;
		plan->captures[i].filters = plan_keep(plan, g_array_steal(own, NULL));
	}
	return true;
}
