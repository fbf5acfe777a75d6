/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The metric tags of one raw flow, gathered from its fields and made into buckets of counters. */

#include "otg/plan/planner.h"

struct metric_tags {
	struct planner *planner;
	struct raw_metric_tag tags[OTG_MAX_METRIC_TAGS]; /* those on sent fields come first */
	uint8_t count, sent_count;
};

static inline bool has_metric_tags(const void *pattern)
{
	return pattern && field_count(pattern, message_field(pattern, "metric_tags"));
}

/* Those of `pattern`, which may be NULL, for a field that has been read from it. */
bool add_field_tags(struct metric_tags *tags, const void *pattern, const struct raw_field *field);

/* `bytes` are the custom header's, which begins at `offset`. */
bool add_custom_tags(struct metric_tags *tags, const Otg__FlowCustom *custom, const uint8_t *bytes,
                     unsigned offset, unsigned length);

/* Gives `out`, which has its ports and turns, a breakdown if the flow needs one. */
bool plan_breakdown(const struct metric_tags *tags, const Otg__Flow *flow,
                    struct raw_flow_settings *out);
