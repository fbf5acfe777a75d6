/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/metric_tags.h"

#include "otg/plan/patterns.h"

static bool add_tag(struct metric_tags *tags, const Otg__PatternMetricTag *given,
                    struct raw_metric_tag tag)
{
	if (tags->count == OTG_MAX_METRIC_TAGS)
		return REFUSE(tags->planner, given, "a flow has at most %d metric tags",
		              OTG_MAX_METRIC_TAGS);
	for (unsigned i = 0; i < tags->count; i++)
		if (g_str_equal(tags->tags[i].name, given->name))
			return REFUSE(tags->planner, &given->name,
			              "the flow has another metric tag named \"%s\"", given->name);
	tag.name = given->name;
	tags->tags[tags->count++] = tag;
	return true;
}

static bool check_range(struct planner *planner, const Otg__PatternMetricTag *tag, uint32_t length,
                        uint32_t field_bits)
{
	return (tag->offset < field_bits && length <= field_bits - tag->offset) ||
	       REFUSE(planner, tag, "the tag's offset and length reach beyond the field's %u bits",
	              field_bits);
}

bool add_field_tags(struct metric_tags *tags, const void *pattern, const struct raw_field *field)
{
	if (!has_metric_tags(pattern))
		return true;
	if (pattern_is_unseeded(pattern))
		return REFUSE(tags->planner, pattern,
		              "a random field with metric tags needs a seed other than 0");

	const ProtobufCFieldDescriptor *list = message_field(pattern, "metric_tags");

	for (size_t i = 0; i < field_count(pattern, list); i++) {
		const Otg__PatternMetricTag *tag = *(void **)field_item(pattern, list, i);
		uint32_t length = tag->has_length ? tag->length : field->bits - tag->offset;

		if (!check_range(tags->planner, tag, length, field->bits) ||
		    !add_tag(tags, tag,
		             (struct raw_metric_tag){
				     .field = *field,
				     .shift = (uint8_t)(field->bits - tag->offset - length),
				     .bits = (uint8_t)length}))
			return false;
	}
	return true;
}

bool add_custom_tags(struct metric_tags *tags, const Otg__FlowCustom *custom, const uint8_t *bytes,
                     unsigned offset, unsigned length)
{
	for (size_t i = 0; i < custom->n_metric_tags; i++) {
		const Otg__PatternMetricTag *tag = custom->metric_tags[i];
		uint8_t bits = tag->has_length ? (uint8_t)tag->length : 1;

		if (!check_range(tags->planner, tag, bits, 8 * length))
			return false;

		struct raw_field field = {.bit_offset = (uint16_t)(8 * offset + tag->offset),
		                          .bits = bits,
		                          .count = 1,
		                          .start = load_bits(bytes, tag->offset, bits)};

		if (!add_tag(tags, tag, (struct raw_metric_tag){.field = field, .bits = bits}))
			return false;
	}
	return true;
}

static uint64_t cycle_of(const struct metric_tags *tags, struct raw_turn turn)
{
	uint64_t cycle = 1;

	for (unsigned i = 0; i < tags->sent_count && cycle <= OTG_MAX_TAGGED_COUNTERS; i++)
		cycle = common_cycle((uint32_t)cycle, raw_turn_cycle(turn, &tags->tags[i].field));
	return cycle;
}

static const struct raw_metric_tag *keep_tags(const struct metric_tags *tags)
{
	struct raw_metric_tag *kept =
		PLAN_NEW(tags->planner, struct raw_metric_tag, tags->count + 1);

	for (unsigned i = 0; i < tags->count; i++) {
		kept[i] = tags->tags[i];
		kept[i].name = plan_text(tags->planner->plan, kept[i].name);
	}
	return kept;
}

bool plan_breakdown(const struct metric_tags *tags, const Otg__Flow *flow,
                    struct raw_flow_settings *out)
{
	struct planner *planner = tags->planner;
	const Otg__FlowPredefinedTags *predefined =
		flow->metrics ? flow->metrics->predefined_metric_tags : NULL;
	bool by_port = predefined && predefined->rx_name;
	uint32_t ports = by_port ? out->rx_port_count ?: planner->plan->port_count : 1;
	uint64_t cycle = cycle_of(tags, out->in_mesh);
	unsigned egress_bits = 0;

	if (!tags->count && !by_port)
		return true;
	for (unsigned i = tags->sent_count; i < tags->count; i++)
		egress_bits += tags->tags[i].bits;
	if (egress_bits > OTG_MAX_EGRESS_TAG_BITS)
		return REFUSE(planner, &flow->egress_packet,
		              "its metric tags have %u bits in all, and the limit is %d; give them "
		              "an offset and a length",
		              egress_bits, OTG_MAX_EGRESS_TAG_BITS);

	bool fits = cycle <= OTG_MAX_TAGGED_COUNTERS &&
	            planner->plan->raw_bucket_count + (cycle << egress_bits) * ports <=
	                    OTG_MAX_TAGGED_COUNTERS;

	/* Released configs have this tag at any size, and must still load. */
	if (!fits && !tags->count) {
		warn(planner, predefined,
		     "no effect, as the config has reached the limit of %d tagged counters",
		     OTG_MAX_TAGGED_COUNTERS);
		return true;
	}
	if (!fits)
		return REFUSE(
			planner, flow,
			"its metric tags take the config beyond the limit of %d tagged counters",
			OTG_MAX_TAGGED_COUNTERS);

	struct raw_breakdown *breakdown = PLAN_NEW(planner, struct raw_breakdown, 1);
	const struct raw_metric_tag *kept = keep_tags(tags);

	*breakdown = (struct raw_breakdown){
		.sent = kept,
		.egress = kept + tags->sent_count,
		.sent_count = tags->sent_count,
		.egress_count = (uint8_t)(tags->count - tags->sent_count),
		.egress_bits = (uint8_t)egress_bits,
		.by_port = by_port,
		.port_count = ports,
		.cycle = (uint32_t)cycle,
		.first_bucket = planner->plan->raw_bucket_count,
	};
	planner->plan->raw_bucket_count += raw_bucket_count(breakdown);
	out->breakdown = breakdown;
	return true;
}
