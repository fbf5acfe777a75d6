/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/tagged_metrics.h"

#include "base/text.h"
#include "otg/server/raw_metrics.h"
#include "otg/server/request.h"

#define PORT_TAG "rx_name"
#define TAGGED_MAX_FILTERS 32
#define TAGGED_MAX_FILTER_VALUES 4096
#define HEX_DIGITS "0123456789abcdefABCDEF"

/* So that 0x03, 03 and 3 are the same. */
static const char *significant_digits(const char *text)
{
	text = without_0x(text);
	return text + strspn(text, "0");
}

static bool has_tag(const struct raw_breakdown *breakdown, const char *name)
{
	for (unsigned i = 0; breakdown && i < breakdown->sent_count + breakdown->egress_count; i++)
		if (g_str_equal(breakdown->sent[i].name, name))
			return true;
	return false;
}

static bool check_filter(const struct plan *plan, const GArray *flows, size_t index,
                         const Otg__FlowMetricTagFilter *filter, GError **error)
{
	const char *name = filter->name ?: "";

	for (guint i = 0;
	     i < flows->len && g_array_index(flows, uint32_t, i) < plan->raw_flow_count; i++) {
		const struct raw_breakdown *breakdown =
			plan->raw_flows[g_array_index(flows, uint32_t, i)].breakdown;

		if (breakdown && breakdown->by_port && g_str_equal(name, PORT_TAG))
			return true;
		if (!has_tag(breakdown, name))
			continue;
		for (size_t v = 0; v < filter->n_values; v++) {
			const char *digits = without_0x(filter->values[v]);

			if (!*digits || digits[strspn(digits, HEX_DIGITS)])
				return input_error(error,
				                   "flow.tagged_metrics.filters[%zu].values[%zu]: "
				                   "must be hexadecimal, not \"%s\"",
				                   index, v, filter->values[v]);
		}
		return true;
	}
	return input_error(error,
	                   "flow.tagged_metrics.filters[%zu].name: none of these flows has a "
	                   "metric tag \"%s\"",
	                   index, name);
}

bool tagged_filters_check(const struct plan *plan, const GArray *flows,
                          const Otg__FlowTaggedMetricsFilter *filter, GError **error)
{
	if (filter->n_filters > TAGGED_MAX_FILTERS)
		return input_error(
			error, "flow.tagged_metrics.filters: has %zu items, and the limit is %d",
			filter->n_filters, TAGGED_MAX_FILTERS);
	for (size_t i = 0; i < filter->n_filters; i++) {
		if (filter->filters[i]->n_values > TAGGED_MAX_FILTER_VALUES)
			return input_error(error,
			                   "flow.tagged_metrics.filters[%zu].values: has %zu "
			                   "items, and the limit is %d",
			                   i, filter->filters[i]->n_values,
			                   TAGGED_MAX_FILTER_VALUES);
		if (!check_filter(plan, flows, i, filter->filters[i], error))
			return false;
	}
	return true;
}

static bool has_value(const Otg__FlowMetricTagValue *value, const char *wanted)
{
	return value->str ? g_str_equal(value->str, wanted)
	                  : !g_ascii_strcasecmp(significant_digits(value->hex),
	                                        significant_digits(wanted));
}

/* A filter says nothing of a flow that lacks its tag. */
static bool passes(const Otg__FlowMetricTag *tag, const Otg__FlowMetricTagFilter *filter)
{
	if (!filter->n_values || !g_str_equal(filter->name, tag->name))
		return true;
	for (size_t i = 0; i < filter->n_values; i++)
		if (has_value(tag->value, filter->values[i]))
			return true;
	return false;
}

static bool passes_all(const Otg__FlowTaggedMetric *row, const Otg__FlowTaggedMetricsFilter *filter)
{
	for (size_t t = 0; t < row->n_tags; t++)
		for (size_t f = 0; f < filter->n_filters; f++)
			if (!passes(row->tags[t], filter->filters[f]))
				return false;
	return true;
}

static Otg__FlowMetricTagValue *add_tag(Otg__FlowTaggedMetric *row, const char *name,
                                        const char *choice)
{
	Otg__FlowMetricTag *tag = OTG_APPEND(row, tags, OTG_NEW(flow_metric_tag));

	tag->name = g_strdup(name);
	otg_choose(otg_inner(tag, "value"), choice);
	return tag->value;
}

static Otg__FlowTaggedMetric *tagged_metric(const struct loaded *loaded, const struct snapshot *now,
                                            const struct raw_flow_settings *flow, bool running,
                                            const struct tagged_row *tagged)
{
	const struct raw_breakdown *breakdown = flow->breakdown;
	Otg__FlowTaggedMetric *row = OTG_NEW(flow_tagged_metric);
	struct rate rate = {0};

	for (uint32_t i = 0; i < tagged->value_count; i++)
		add_tag(row, breakdown->sent[i].name, "hex")->hex =
			raw_tag_value_text(&breakdown->sent[i], tagged->values[i]);
	if (tagged->rx_port != NO_INDEX)
		add_tag(row, PORT_TAG, "str")->str =
			g_strdup(loaded->plan->ports[tagged->rx_port].name);
	for (guint i = 0; i < tagged->buckets->len; i++)
		rate_add(&rate,
		         rate_of_bucket(loaded->rates, now,
		                        g_array_index(tagged->buckets, uint32_t, i)),
		         running);
	if (raw_tags_know_sent(breakdown)) {
		SET_RAW_COUNTS(row, tx, &tagged->counters, rate);
		OTG_SET(row, loss, (float)fmax(raw_loss_percent(flow, &tagged->counters), 0));
	}
	SET_RAW_COUNTS(row, rx, &tagged->counters, rate);
	row->latency = raw_latency(flow, &tagged->counters);
	row->timestamps = raw_timestamps(flow, &tagged->counters);
	return row;
}

void tagged_metrics_add(const struct loaded *loaded, const struct snapshot *now, uint32_t first,
                        bool running, const Otg__FlowTaggedMetricsFilter *filter,
                        Otg__FlowMetric *out)
{
	const struct raw_flow_settings *flow = &loaded->plan->raw_flows[first];

	if (!flow->breakdown || !filter->include)
		return;

	g_autoptr(GPtrArray) tagged =
		raw_tagged_rows(loaded->plan, now, first, filter->include_empty_metrics);
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (guint i = 0; i < tagged->len; i++) {
		Otg__FlowTaggedMetric *row =
			tagged_metric(loaded, now, flow, running, tagged->pdata[i]);

		if (passes_all(row, filter))
			g_ptr_array_add(rows, row);
		else
			otg_free(row);
	}
	request_select_columns(filter, "metric_names", &otg__flow_tagged_metric__descriptor, rows);
	otg_take_list(out, "tagged_metrics", rows);
}
