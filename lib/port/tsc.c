/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/tsc.h"

#include <time.h>

#include <glib.h>

#define SAMPLE_TRIES 16
#define LEAST_CALIBRATION_NS 50000000

struct tsc_sample tsc_sample(void)
{
	struct tsc_sample best = {0};
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		struct timespec time;
		uint64_t before = rte_rdtsc_precise();

		clock_gettime(CLOCK_MONOTONIC_RAW, &time);

		uint64_t width = rte_rdtsc_precise() - before;

		if (width < narrowest) {
			narrowest = width;
			best.ticks = before + width / 2;
			best.ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
		}
	}
	return best;
}

struct time_scale tsc_calibrate(const struct tsc_sample *earlier)
{
	struct tsc_sample now;

	while ((now = tsc_sample()).ns - earlier->ns < LEAST_CALIBRATION_NS)
		g_usleep(G_TIME_SPAN_MILLISECOND);
	/* In picoseconds, the span would overflow after 213 days. */
	return (struct time_scale){
		.ticks = now.ticks,
		.ps_per_tick = PS_PER_NS *
	                       time_scale_slope(now.ns - earlier->ns, now.ticks - earlier->ticks),
	};
}
