/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/raw_rows.h"

#include <inttypes.h>

uint32_t raw_row_end(const struct plan *plan, uint32_t row)
{
	while (++row < plan->raw_flow_count && plan->raw_flows[row].shares_row)
		continue;
	return row;
}

struct raw_flow_counters raw_row_counters(const struct plan *plan, const struct snapshot *snapshot,
                                          uint32_t row)
{
	struct raw_flow_counters total = {0};

	for (uint32_t flow = row, end = raw_row_end(plan, row); flow < end; flow++)
		raw_flow_counters_add(&total, &snapshot->raw_flows[flow]);
	return total;
}

double raw_loss_percent(const struct raw_flow_settings *flow,
                        const struct raw_flow_counters *counters)
{
	double expected = (double)counters->frames_tx * (flow->copies ?: 1);

	return expected ? 100 * (expected - (double)counters->frames_rx) / expected : 0;
}

static void tagged_row_free(void *data)
{
	struct tagged_row *row = data;

	g_array_unref(row->buckets);
	g_free(row);
}

/* A row with the values that the flow's bucket stands for, and no counts. */
static struct tagged_row *tagged_row_new(const struct raw_flow_settings *flow, uint32_t bucket)
{
	const struct raw_breakdown *breakdown = flow->breakdown;
	uint32_t count = breakdown->sent_count + breakdown->egress_count;
	uint32_t place = bucket / raw_buckets_per_port(breakdown);
	struct tagged_row *row = g_malloc0(sizeof(*row) + count * sizeof(*row->values));

	row->buckets = g_array_new(false, false, sizeof(uint32_t));
	row->value_count = count;
	row->rx_port = NO_INDEX;
	if (breakdown->by_port)
		row->rx_port = flow->rx_port_count ? flow->rx_ports[place] : place;
	for (unsigned i = breakdown->egress_count; i--; bucket >>= breakdown->egress[i].bits)
		row->values[breakdown->sent_count + i] =
			low_bits(bucket, breakdown->egress[i].bits);

	uint64_t frame = raw_turn_frame(flow->in_mesh, bucket % breakdown->cycle);

	for (unsigned i = 0; i < breakdown->sent_count; i++) {
		const struct raw_metric_tag *tag = &breakdown->sent[i];

		row->values[i] =
			low_bits(raw_field_of_frame(&tag->field, frame) >> tag->shift, tag->bits);
	}
	return row;
}

static int by_values(const void *a, const void *b)
{
	const struct tagged_row *left = a, *right = b;

	for (uint32_t i = 0; i < left->value_count; i++)
		if (left->values[i] != right->values[i])
			return left->values[i] < right->values[i] ? -1 : 1;
	return compare_indexes(&left->rx_port, &right->rx_port);
}

static void add_buckets(GTree *rows, const struct plan *plan, const struct snapshot *snapshot,
                        const struct raw_flow_settings *flow, bool with_empty)
{
	for (uint32_t bucket = 0; bucket < raw_bucket_count(flow->breakdown); bucket++) {
		uint32_t place = plan->raw_flow_count + flow->breakdown->first_bucket + bucket;
		struct raw_flow_counters counters = snapshot->raw_flows[place];

		if (!raw_tags_know_sent(flow->breakdown))
			counters.frames_tx = counters.bytes_tx = 0;
		if (!with_empty && !counters.frames_tx && !counters.frames_rx)
			continue;

		struct tagged_row *new = tagged_row_new(flow, bucket),
				  *row = g_tree_lookup(rows, new);

		if (row)
			tagged_row_free(new);
		else
			g_tree_insert(rows, new, row = new);
		raw_flow_counters_add(&row->counters, &counters);
		g_array_append_val(row->buckets, place);
	}
}

GPtrArray *raw_tagged_rows(const struct plan *plan, const struct snapshot *snapshot, uint32_t row,
                           bool with_empty)
{
	g_autoptr(GTree) sorted = g_tree_new(by_values);
	GPtrArray *rows = g_ptr_array_new_with_free_func(tagged_row_free);

	for (uint32_t flow = row, end = raw_row_end(plan, row); flow < end; flow++)
		add_buckets(sorted, plan, snapshot, &plan->raw_flows[flow], with_empty);
	for (GTreeNode *node = g_tree_node_first(sorted); node; node = g_tree_node_next(node))
		g_ptr_array_add(rows, g_tree_node_value(node));
	return rows;
}

char *raw_tag_value_text(const struct raw_metric_tag *tag, uint128 value)
{
	int digits = (tag->bits + 3) / 4;

	if (digits <= 16)
		return g_strdup_printf("0x%0*" PRIx64, digits, (uint64_t)value);
	return g_strdup_printf("0x%0*" PRIx64 "%016" PRIx64, digits - 16, (uint64_t)(value >> 64),
	                       (uint64_t)value);
}
