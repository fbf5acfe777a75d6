/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/qp_totals.h"

#include "metrics/nic_tables.h"

/* The columns and the counters have the same names. */
#define ADD_SOURCE(name, type, help) sum->source.name += counters->source.name;
#define ADD_DESTINATION(name, type, help) sum->destination.name += counters->destination.name;

static void delay_stats_merge(struct delay_stats *sum, const struct delay_stats *stats)
{
	if (!stats->count)
		return;
	sum->min = sum->count ? time_min(sum->min, stats->min) : stats->min;
	sum->max = time_max(sum->max, stats->max);
	sum->count += stats->count;
	sum->sum_ns += stats->sum_ns;
}

void qp_counters_add(struct qp_counters *sum, const struct qp_counters *counters)
{
	QP_SOURCE_COLUMNS(ADD_SOURCE)
	QP_DESTINATION_COLUMNS(ADD_DESTINATION)
	delay_stats_merge(&sum->source.latency, &counters->source.latency);
	delay_stats_merge(&sum->source.rtt, &counters->source.rtt);
	sum->source.ack_waits += counters->source.ack_waits;
	for (enum qp_activity activity = 0; activity < QP_ACTIVITIES; activity++)
		sum->source.spent[activity] += counters->source.spent[activity];
}
