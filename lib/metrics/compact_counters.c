/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/compact_counters.h"

#include <string.h>

/* The sums that both structures have, under the same names. */
#define USUAL_SUMS(X)                    \
	X(source.frames_tx)              \
	X(source.bytes_tx)               \
	X(source.ack_waits)              \
	X(source.messages_sent)          \
	X(source.ack_rx)                 \
	X(source.cnp_rx)                 \
	X(destination.frames_rx)         \
	X(destination.bytes_rx)          \
	X(destination.messages_received) \
	X(destination.ack_tx)            \
	X(destination.ecn_ce_rx)         \
	X(destination.cnp_tx)

static const struct qp_counters zeros;

void compact_counters_clear(struct compact_counters *counters)
{
	g_free(counters->rare);
	*counters = (struct compact_counters){0};
}

static void add_delays(struct delay_stats *sum, struct short_delays part)
{
	delay_stats_merge(sum, &(struct delay_stats){part.count, part.sum_ns, part.min, part.max});
}

void compact_counters_add_usual(struct qp_counters *sum, const struct compact_counters *counters)
{
#define ADD(name) sum->name += counters->name;
	USUAL_SUMS(ADD)
	for (enum qp_activity activity = 0; activity < QP_USUAL_ACTIVITIES; activity++)
		ADD(source.spent[activity])
	add_delays(&sum->source.latency, counters->source.latency);
	add_delays(&sum->source.rtt, counters->source.rtt);
}

struct qp_counters compact_counters_read(const struct compact_counters *counters)
{
	struct qp_counters sum = *(counters->rare ?: &zeros);

	compact_counters_add_usual(&sum, counters);
	return sum;
}

/* They stay in `stats` if they do not fit. */
static struct short_delays take_delays(struct delay_stats *stats)
{
	struct delay_stats all = *stats;

	if ((all.count | all.sum_ns | all.max) > UINT32_MAX)
		return (struct short_delays){0};
	*stats = (struct delay_stats){0};
	return (struct short_delays){(uint32_t)all.count, (uint32_t)all.sum_ns, (uint32_t)all.min,
	                             (uint32_t)all.max};
}

void compact_counters_write(struct compact_counters *counters, const struct qp_counters *values)
{
	struct qp_counters rest = *values;

#define MOVE(name) counters->name = rest.name, rest.name = 0;
	USUAL_SUMS(MOVE)
	for (enum qp_activity activity = 0; activity < QP_USUAL_ACTIVITIES; activity++)
		MOVE(source.spent[activity])
	counters->source.latency = take_delays(&rest.source.latency);
	counters->source.rtt = take_delays(&rest.source.rtt);
	if (counters->rare || memcmp(&rest, &zeros, sizeof(rest)) != 0)
		*rare_counters(counters) = rest;
}

void compact_counters_copy(struct compact_counters *to, const struct compact_counters *from)
{
	to->source = from->source;
	to->destination = from->destination;
	if (to->rare || from->rare)
		*rare_counters(to) = *(from->rare ?: &zeros);
}
