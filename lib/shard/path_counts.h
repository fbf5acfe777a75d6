/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The counters of the entropy values (EVs) of MRC's QPs, for the first QPs of a QP map. */

#include "metrics/counters.h"
#include "plan/qp_map.h"

/* Each becomes a row for each size, and takes 32 bytes. */
#define MAX_COUNTED_EVS (1U << 18)

/* All zeros counts nothing. */
struct path_counts {
	struct path_counters *counters;
	uint32_t qp_count, evs;
};

/* How many of the QPs, from the first on, can be counted: none with RC. */
uint32_t path_counts_capacity(const struct qp_map *qp_map);
uint64_t path_counts_bytes(const struct qp_map *qp_map);

struct path_counts path_counts_new(const struct qp_map *qp_map);
void path_counts_clear(struct path_counts *counts);

/* One for each EV, or NULL if the QP is not counted. */
static inline struct path_counters *path_counts_of(const struct path_counts *counts, uint32_t qp)
{
	return qp < counts->qp_count ? counts->counters + (size_t)qp * counts->evs : NULL;
}

static inline size_t path_counts_qp_bytes(const struct path_counts *counts)
{
	return counts->evs * sizeof(struct path_counters);
}
