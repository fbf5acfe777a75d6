/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/tests/marking.h"

#include <math.h>

/* The chance that a frame's depth was misjudged, so that one such frame cannot veto a curve. */
#define STRAY_PROBABILITY 1e-5

void marking_count(struct marking_counts *counts, double depth_bytes, bool marked)
{
	double bin = fmax(0, depth_bytes / counts->bin_bytes);

	if (bin < MARKING_BINS) {
		counts->frames[(int)bin]++;
		counts->marked[(int)bin] += marked;
	}
}

double marking_probability(const struct marking_curve *curve, double depth_bytes)
{
	if (depth_bytes >= curve->kmax_bytes)
		return 1;
	if (depth_bytes <= curve->kmin_bytes)
		return 0;
	return curve->pmax * (depth_bytes - curve->kmin_bytes) /
	       (curve->kmax_bytes - curve->kmin_bytes);
}

static double bin_depth(const struct marking_counts *counts, int bin)
{
	return (bin + 0.5) * counts->bin_bytes;
}

/* The curve that rises over bins [low, high), with the Pmax that explains the marks there. */
static struct marking_curve curve_over(const struct marking_counts *counts, int low, int high)
{
	struct marking_curve curve = {low * counts->bin_bytes, high * counts->bin_bytes, .pmax = 1};
	double marked = 0, expected = 0;

	for (int bin = low; bin < high; bin++) {
		marked += counts->marked[bin];
		expected +=
			counts->frames[bin] * marking_probability(&curve, bin_depth(counts, bin));
	}
	if (expected > 0)
		curve.pmax = fmin(1, marked / expected);
	return curve;
}

static double log_likelihood(const struct marking_counts *counts, int low, int high)
{
	struct marking_curve curve = curve_over(counts, low, high);
	double sum = 0;

	for (int bin = 0; bin < MARKING_BINS; bin++) {
		double p = STRAY_PROBABILITY +
		           (1 - 2 * STRAY_PROBABILITY) *
		                   marking_probability(&curve, bin_depth(counts, bin));
		uint32_t marked = counts->marked[bin], unmarked = counts->frames[bin] - marked;

		sum += (marked ? marked * log(p) : 0) + (unmarked ? unmarked * log(1 - p) : 0);
	}
	return sum;
}

bool marking_fit(const struct marking_counts *counts, struct marking_curve *curve)
{
	int low = -1, end = 0;

	for (int bin = 0; bin < MARKING_BINS; bin++) {
		if (counts->marked[bin] && low < 0)
			low = bin;
		if (counts->frames[bin])
			end = bin + 1;
	}
	if (low < 0)
		return false;

	/* Move one end at a time to its best place, until neither moves. */
	int high = end;
	double best = log_likelihood(counts, low, high), before;

	do {
		before = best;
		for (int moves_high = 1; moves_high >= 0; moves_high--) {
			int *edge = moves_high ? &high : &low, chosen = *edge;
			int last = moves_high ? end : high;

			for (*edge = moves_high ? low : 0; *edge <= last; ++*edge) {
				double likelihood = log_likelihood(counts, low, high);

				if (likelihood > best) {
					best = likelihood;
					chosen = *edge;
				}
			}
			*edge = chosen;
		}
	} while (best > before);
	*curve = curve_over(counts, low, high);
	curve->saturated = high < end;
	return true;
}
