/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What follows from the counters of QPs: their picoseconds on the line. */

#include <math.h>

#include "metrics/counters.h"
#include "wire/frame.h"

/* `bytes` are as counters count them. */
static inline double line_time(double line_rate_bps, uint64_t frames, uint64_t bytes)
{
	return (double)(bytes + frames * PREAMBLE_GAP_BYTES) * 8 * PS_PER_S / line_rate_bps;
}

static inline double repeated_share(const struct qp_source_counters *sent)
{
	return sent->frames_tx ? (double)sent->frames_retx / (double)sent->frames_tx : 0;
}

/* The parts of the time for which a QP was ready. */
struct qp_line_times {
	double sending, resending, port_wait;
};

static inline struct qp_line_times qp_line_times(const struct qp_source_counters *sent,
                                                 double line_rate_bps)
{
	double ready = (double)sent->spent[QP_READY];
	double on_line = fmin(line_time(line_rate_bps, sent->frames_tx, sent->bytes_tx), ready);
	double resending = on_line * repeated_share(sent);

	return (struct qp_line_times){on_line - resending, resending, ready - on_line};
}
