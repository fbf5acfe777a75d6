/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/slowdown.h"

static int by_size(const void *a, const void *b)
{
	const struct flow_slowdown *left = a, *right = b;

	return (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

static int by_slowdown(const void *a, const void *b)
{
	const struct flow_slowdown *left = a, *right = b;

	return (left->slowdown > right->slowdown) - (left->slowdown < right->slowdown);
}

/* By nearest rank. Tables show what is infinite as absent. */
static double percentile(const struct flow_slowdown *sorted, size_t count, unsigned percent)
{
	return count ? sorted[(count * percent + 99) / 100 - 1].slowdown : ABSENT_REAL;
}

struct slowdown_row slowdown_figures(struct flow_slowdown *flows, size_t count)
{
	struct slowdown_row row = {.flows = (int64_t)count};

	qsort(flows, count, sizeof(*flows), by_slowdown);
	for (size_t i = 0; i < count; i++) {
		row.mean += flows[i].slowdown;
		row.unfinished += isinf(flows[i].slowdown) != 0;
	}
	row.mean = count ? row.mean / (double)count : ABSENT_REAL;
	row.p50 = percentile(flows, count, 50);
	row.p95 = percentile(flows, count, 95);
	row.p99 = percentile(flows, count, 99);
	return row;
}

void slowdown_put_ranges(struct flow_slowdown *flows, size_t count, uint32_t range_count,
                         struct row_sink *rows)
{
	qsort(flows, count, sizeof(*flows), by_size);
	for (size_t first = 0, range = 1; first < count; range++) {
		size_t end = (count * range + range_count - 1) / range_count;

		if (end <= first)
			continue;
		while (end < count && flows[end].bytes == flows[end - 1].bytes)
			end++;

		uint64_t least = flows[first].bytes, greatest = flows[end - 1].bytes;
		struct slowdown_row row = slowdown_figures(flows + first, end - first);

		row.size_from = (int64_t)least;
		row.size_to = (int64_t)greatest;
		rows->put(rows, slowdown_table(), &row);
		first = end;
	}
}
