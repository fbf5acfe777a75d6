/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The processor's cycle counter, as picoseconds. */

#include <rte_cycles.h>

#include "base/time.h"

/* A straight line through one known point. It serves for a NIC's clock too. */
struct time_scale {
	uint64_t ticks;
	time_ps time;
	uint64_t ps_per_tick; /* with 32 fractional bits */
};

/* The counter and the kernel's clock, read together. */
struct tsc_sample {
	uint64_t ticks, ns;
};

static inline time_ps time_scale_at(const struct time_scale *scale, uint64_t ticks)
{
	__int128 passed = (__int128)(int64_t)(ticks - scale->ticks) * (int64_t)scale->ps_per_tick;

	return scale->time + (time_ps)(passed >> 32);
}

static inline uint64_t time_scale_slope(time_ps time, uint64_t ticks)
{
	return (uint64_t)(((unsigned __int128)time << 32) / ticks);
}

/*
 * Whether a NIC's stamp, once scaled, can be that of a frame read at `now`. In real-time mode, mlx5
 * may stamp by one clock while rte_eth_read_clock() reads another.
 */
static inline bool stamp_is_credible(time_ps stamp, time_ps now)
{
	return time_max(stamp, now) - time_min(stamp, now) < PS_PER_S;
}

static inline time_ps tsc_now(const struct time_scale *scale)
{
	return time_scale_at(scale, rte_rdtsc());
}

struct tsc_sample tsc_sample(void);

/*
 * A scale whose zero is now, at the rate seen since `earlier`. DPDK's own figure may be rounded to
 * 10 MHz, which would put line rates out by 0.2%.
 */
struct time_scale tsc_calibrate(const struct tsc_sample *earlier);
