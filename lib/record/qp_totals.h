/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What follows from the counters of QPs: their totals, and their picoseconds on the line. */

#include <math.h>

#include "metrics/counters.h"
#include "wire/frame.h"

/* `bytes` are as counters count them. */
static inline double line_time(double line_rate_bps, uint64_t frames, uint64_t bytes)
{
	return (double)(bytes + frames * PREAMBLE_GAP_BYTES) * 8 * PS_PER_S / line_rate_bps;
}

/* Fill in the MRC_TOTAL_COLUMNS of any table's row, from a sum of struct qp_counters. */
#define SET_MRC_TOTAL_COLUMNS(row, counters, uses_mrc)                                     \
	do {                                                                               \
		(row).trimmed_rx = (row).sack_rx = (row).probes_tx = (row).reorder_depth = \
			ABSENT_INT;                                                        \
		if (uses_mrc) {                                                            \
			(row).trimmed_rx = (int64_t)(counters)->destination.trimmed_rx;    \
			(row).sack_rx = (int64_t)(counters)->source.sack_rx;               \
			(row).probes_tx = (counters)->source.probes_tx;                    \
			(row).reorder_depth = (counters)->destination.reorder_depth;       \
		}                                                                          \
	} while (0)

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
