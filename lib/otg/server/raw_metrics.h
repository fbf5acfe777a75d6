/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the rows of a stateless flow and those of its metric tags have in common. */

#include <math.h>

#include "otg/codec/message.h"
#include "otg/server/metric_rows.h"
#include "otg/server/rates.h"
#include "record/raw_rows.h"

/* `way` is tx or rx, and the rates are per second. */
#define SET_RAW_COUNTS(row, way, counters, rate)                                                   \
	do {                                                                                       \
		OTG_SET(row, frames_##way, (counters)->frames_##way);                              \
		OTG_SET(row, bytes_##way, (counters)->bytes_##way);                                \
		OTG_SET(row, frames_##way##_rate, (float)(rate).frames_##way);                     \
		OTG_SET(row, way##_rate_bytes, (float)(rate).bytes_##way);                         \
		OTG_SET(row, way##_rate_bps, (float)(8 * (rate).bytes_##way));                     \
		OTG_SET(row, way##_rate_kbps, (float)(8e-3 * (rate).bytes_##way));                 \
		OTG_SET(row, way##_rate_mbps, (float)(8e-6 * (rate).bytes_##way));                 \
		OTG_SET(row, way##_l1_rate_bps,                                                    \
		        (float)(8 *                                                                \
		                ((rate).bytes_##way + PREAMBLE_GAP_BYTES * (rate).frames_##way))); \
	} while (0)

static inline void rate_add(struct rate *total, struct rate part, bool is_sending)
{
	total->frames_tx += is_sending * part.frames_tx;
	total->bytes_tx += is_sending * part.bytes_tx;
	total->frames_rx += part.frames_rx;
	total->bytes_rx += part.bytes_rx;
}

/* Both are NULL until a frame has come, and for a flow that hides them. */
static inline Otg__MetricLatency *raw_latency(const struct raw_flow_settings *flow,
                                              const struct raw_flow_counters *counters)
{
	if (!counters->frames_rx || flow->hidden_metrics & RAW_METRIC_LATENCY)
		return NULL;

	const struct first_bit_latency *first_bit = &counters->first_bit;
	double least = fmax((double)first_bit->min / PS_PER_NS, 0);
	double most = fmax((double)first_bit->max / PS_PER_NS, 0);
	double mean = mean_ns(&counters->latency) + (double)first_bit->sum_of_differences /
	                                                    PS_PER_NS / (double)counters->frames_rx;
	Otg__MetricLatency *latency = OTG_NEW(metric_latency);

	OTG_SET(latency, minimum_ns, least);
	OTG_SET(latency, maximum_ns, most);
	OTG_SET(latency, average_ns, CLAMP(mean, least, most));
	return latency;
}

static inline Otg__MetricTimestamp *raw_timestamps(const struct raw_flow_settings *flow,
                                                   const struct raw_flow_counters *counters)
{
	if (!counters->frames_rx || flow->hidden_metrics & RAW_METRIC_TIMESTAMPS)
		return NULL;

	Otg__MetricTimestamp *timestamps = OTG_NEW(metric_timestamp);

	OTG_SET(timestamps, first_timestamp_ns, in_ns(counters->first_rx));
	OTG_SET(timestamps, last_timestamp_ns, in_ns(counters->last_rx));
	return timestamps;
}
