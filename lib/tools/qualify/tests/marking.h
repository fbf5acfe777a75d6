/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Estimates a RED marking curve from frames whose queue depth is known. No frame is marked below
 * Kmin and all are from Kmax on; between them the probability rises evenly to Pmax.
 */

#include <stdbool.h>
#include <stdint.h>

#define MARKING_BINS 1024

/* Frames by depth. Start from zeros and a `bin_bytes`. */
struct marking_counts {
	double bin_bytes;
	uint32_t frames[MARKING_BINS], marked[MARKING_BINS];
};

struct marking_curve {
	double kmin_bytes, kmax_bytes, pmax;
	bool saturated; /* if not, Kmax lies beyond the deepest frame, which `kmax_bytes` gives */
};

/* A frame deeper than the last bin is left out. */
void marking_count(struct marking_counts *counts, double depth_bytes, bool marked);

/* The curve of greatest likelihood. False if no frame was marked. */
bool marking_fit(const struct marking_counts *counts, struct marking_curve *curve);

double marking_probability(const struct marking_curve *curve, double depth_bytes);
