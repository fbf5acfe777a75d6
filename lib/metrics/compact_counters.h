/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A QP's counters, as the data path keeps them. Those that most QPs use are here, grouped so that
 * one event touches one cache line. The others are in a block that is made when one first counts.
 * Readers take the sum of both parts from compact_counters_read().
 */

#include <glib.h>

#include "metrics/counters.h"

/* As struct delay_stats, for the samples that fit. */
struct short_delays {
	uint32_t count, sum_ns, min, max;
};

/* All zeros is a valid start. */
struct compact_counters {
	struct {
		uint64_t frames_tx, bytes_tx, ack_waits;
		time_ps spent[QP_USUAL_ACTIVITIES];
		uint64_t messages_sent, ack_rx, cnp_rx;
		struct short_delays latency, rtt;
	} source;
	struct qp_counters *rare; /* or NULL */
	struct {
		uint64_t frames_rx, bytes_rx, messages_received, ack_tx, ecn_ce_rx, cnp_tx;
	} destination;
};

/* Frees the rare block, and leaves all zeros. */
void compact_counters_clear(struct compact_counters *counters);

struct qp_counters compact_counters_read(const struct compact_counters *counters);
/* All but the rare block. */
void compact_counters_add_usual(struct qp_counters *sum, const struct compact_counters *counters);
void compact_counters_write(struct compact_counters *counters, const struct qp_counters *values);
void compact_counters_copy(struct compact_counters *to, const struct compact_counters *from);

/* To count in. As it makes the block, call it only with something to add. */
static inline struct qp_counters *rare_counters(struct compact_counters *counters)
{
	if (G_UNLIKELY(!counters->rare))
		counters->rare = g_new0(struct qp_counters, 1);
	return counters->rare;
}

static inline time_ps *time_spent(struct compact_counters *counters, enum qp_activity activity)
{
	return G_LIKELY(activity < QP_USUAL_ACTIVITIES)
	               ? &counters->source.spent[activity]
	               : &rare_counters(counters)->source.spent[activity];
}

static inline uint32_t timeouts_counted(const struct compact_counters *counters)
{
	return counters->rare ? counters->rare->source.timeouts : 0;
}

static inline void count_retransmitted(struct compact_counters *counters, uint64_t frames)
{
	if (G_UNLIKELY(frames))
		rare_counters(counters)->source.frames_retx += frames;
}

/* False if the sample does not fit. */
static inline bool short_delays_add(struct short_delays *stats, time_ps delay)
{
	uint64_t sum_ns = stats->sum_ns + (delay + PS_PER_NS / 2) / PS_PER_NS;

	if (G_UNLIKELY((delay | sum_ns | (stats->count + UINT64_C(1))) > UINT32_MAX))
		return false;
	stats->min = stats->count++ ? MIN(stats->min, (uint32_t)delay) : (uint32_t)delay;
	stats->max = MAX(stats->max, (uint32_t)delay);
	stats->sum_ns = (uint32_t)sum_ns;
	return true;
}

static inline void count_latency(struct compact_counters *counters, time_ps delay)
{
	if (!short_delays_add(&counters->source.latency, delay))
		delay_stats_add(&rare_counters(counters)->source.latency, delay);
}

static inline void count_rtt(struct compact_counters *counters, time_ps delay)
{
	if (!short_delays_add(&counters->source.rtt, delay))
		delay_stats_add(&rare_counters(counters)->source.rtt, delay);
}
