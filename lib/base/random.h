/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

/* SplitMix64: one word of state, so that every node can have a stream of its own. */
struct random {
	uint64_t state;
};

static inline uint64_t hash_mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

static inline struct random random_stream(uint64_t seed, uint64_t stream)
{
	return (struct random){hash_mix(hash_mix(seed) + stream)};
}

static inline uint64_t random_next(struct random *random)
{
	return hash_mix(random->state += UINT64_C(0x9e3779b97f4a7c15));
}

/* Uniform in [0, 1). */
static inline double random_unit(struct random *random)
{
	return (double)(random_next(random) >> 11) * 0x1p-53;
}
