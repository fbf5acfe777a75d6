/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A set of ports as a bitmap, so that idle ports cost next to nothing. */

#include <stdint.h>

#include "base/index.h"

struct port_set {
	uint64_t *words;
	uint32_t word_count;
};

static inline void port_set_add(struct port_set *set, uint32_t port)
{
	set->words[port / 64] |= UINT64_C(1) << port % 64;
}

static inline void port_set_remove(struct port_set *set, uint32_t port)
{
	set->words[port / 64] &= ~(UINT64_C(1) << port % 64);
}

struct port_walk {
	uint64_t bits;
	uint32_t next_word;
};

static inline uint32_t port_set_next(const struct port_set *set, struct port_walk *walk)
{
	while (!walk->bits) {
		if (walk->next_word == set->word_count)
			return NO_INDEX;
		walk->bits = set->words[walk->next_word++];
	}

	uint32_t port = (walk->next_word - 1) * 64 + (uint32_t)__builtin_ctzll(walk->bits);

	walk->bits &= walk->bits - 1;
	return port;
}

/* In rising order. The body may remove the port that it is given. */
#define FOR_EACH_PORT(port, set)                 \
	for (struct port_walk port##_walk = {0}; \
	     ((port) = port_set_next(set, &port##_walk)) != NO_INDEX;)

/* The same for a byte with a bit for each priority. */
#define FOR_EACH_PRIORITY(priority, mask)                                                   \
	for (unsigned priority##_left = (mask), priority;                                   \
	     priority##_left && ((priority) = (unsigned)__builtin_ctz(priority##_left), 1); \
	     priority##_left &= priority##_left - 1)
