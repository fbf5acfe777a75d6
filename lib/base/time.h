/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

/* Picoseconds: a byte takes 20 at 400 Gb/s. 64 bits last for 213 days. */
typedef uint64_t time_ps;

#define TIME_NEVER UINT64_MAX
#define PS_PER_NS UINT64_C(1000)
#define PS_PER_US UINT64_C(1000000)
#define PS_PER_MS UINT64_C(1000000000)
#define PS_PER_S UINT64_C(1000000000000)

static inline time_ps time_min(time_ps a, time_ps b)
{
	return a < b ? a : b;
}

static inline time_ps time_max(time_ps a, time_ps b)
{
	return a > b ? a : b;
}

static inline time_ps time_from_ns(double ns)
{
	return (time_ps)(ns * PS_PER_NS + 0.5);
}

/* A rate, as the picoseconds one byte takes, with 16 fractional bits. Zero is no limit. */
typedef uint64_t byte_time;

static inline byte_time byte_time_at(double bits_per_second)
{
	return (byte_time)(8.0 * PS_PER_S * 65536 / bits_per_second + 0.5);
}

static inline time_ps time_for_bytes(byte_time rate, uint64_t bytes)
{
	return (time_ps)((unsigned __int128)rate * bytes >> 16);
}
