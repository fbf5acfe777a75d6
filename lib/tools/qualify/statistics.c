/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/statistics.h"

#include <math.h>

#include <glib.h>

#define DOUBT (1 - CONFIDENCE_PERCENT / 100.0)

/* The p at which (1 - p)^frames, the chance of losing none, is 5%. About 3 / frames. */
double loss_rate_ruled_out(uint64_t frames)
{
	return -expm1(log(DOUBT) / (double)frames);
}

double frames_to_rule_out(double loss_rate)
{
	return ceil(log(DOUBT) / log1p(-loss_rate));
}

/* The 99th percentile of Student's t. Beyond the table, the first terms of its series. */
static double student_t99(double freedom)
{
	static const double table[] = {31.821, 6.965, 4.541, 3.747, 3.365, 3.143, 2.998, 2.896};
	double whole = floor(fmax(1, freedom + 1e-9));

	if (whole <= G_N_ELEMENTS(table))
		return table[(size_t)whole - 1];
	return 2.326 + 3.729 / freedom + 5.720 / (freedom * freedom);
}

/* Welch's test. A single run is taken to scatter as the other sample does. */
double chance_difference(const struct sample *a, const struct sample *b)
{
	if (a->deviation == 0 && b->deviation == 0)
		return 0;
	if (a->runs < 2 || b->runs < 2)
		return student_t99(fmax(a->runs, b->runs) - 1) * fmax(a->deviation, b->deviation) *
		       sqrt(1 / a->runs + 1 / b->runs);

	double first = a->deviation * a->deviation / a->runs;
	double second = b->deviation * b->deviation / b->runs;
	double freedom = (first + second) * (first + second) /
	                 (first * first / (a->runs - 1) + second * second / (b->runs - 1));

	return student_t99(freedom) * sqrt(first + second);
}

double jain_index(const double *shares, uint32_t count)
{
	double sum = 0, squares = 0;

	for (uint32_t i = 0; i < count; i++) {
		sum += shares[i];
		squares += shares[i] * shares[i];
	}
	return squares > 0 ? sum * sum / (count * squares) : 0;
}
