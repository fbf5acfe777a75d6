/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A set of ports or nodes as a bitmap of two levels, so that idle ones cost nothing. */

#include <stdint.h>

#include <glib.h>

#include "base/index.h"

struct index_set {
	uint64_t first;    /* the indexes below 64, which are all that most switches have */
	uint64_t *words;   /* the others, from words[1] on */
	uint64_t *summary; /* a bit for each of those that is not 0 */
	uint32_t summary_count;
};

/* For the indexes below `limit`. */
static inline struct index_set index_set_new(uint32_t limit)
{
	if (limit <= 64)
		return (struct index_set){0};

	uint32_t word_count = limit / 64 + 1, summary_count = word_count / 64 + 1;
	uint64_t *summary = g_new0(uint64_t, summary_count + word_count);

	return (struct index_set){0, summary + summary_count, summary, summary_count};
}

static inline void index_set_clear(struct index_set *set)
{
	g_free(set->summary);
}

static inline void index_set_add(struct index_set *set, uint32_t index)
{
	uint32_t word = index / 64;

	if (!word) {
		set->first |= UINT64_C(1) << index;
		return;
	}
	set->summary[word / 64] |= UINT64_C(1) << word % 64;
	set->words[word] |= UINT64_C(1) << index % 64;
}

static inline void index_set_remove(struct index_set *set, uint32_t index)
{
	uint32_t word = index / 64;

	if (!word) {
		set->first &= ~(UINT64_C(1) << index);
		return;
	}
	set->words[word] &= ~(UINT64_C(1) << index % 64);
	if (!set->words[word])
		set->summary[word / 64] &= ~(UINT64_C(1) << word % 64);
}

struct index_walk {
	uint64_t bits, words; /* those still to visit, of one word and of one part of the summary */
	uint32_t base, next_part;
};

static inline uint32_t index_set_next(const struct index_set *set, struct index_walk *walk)
{
	if (!walk->bits) {
		while (!walk->words) {
			if (walk->next_part == set->summary_count)
				return NO_INDEX;
			walk->words = set->summary[walk->next_part++];
		}

		uint32_t word = (walk->next_part - 1) * 64 + (uint32_t)__builtin_ctzll(walk->words);

		walk->words &= walk->words - 1;
		walk->bits = set->words[word];
		walk->base = word * 64;
	}

	uint32_t index = walk->base + (uint32_t)__builtin_ctzll(walk->bits);

	walk->bits &= walk->bits - 1;
	return index;
}

/* In rising order. The body may remove the index that it is given, and no other. */
#define FOR_EACH_INDEX(index, set)                                    \
	for (struct index_walk index##_walk = {.bits = (set)->first}; \
	     ((index) = index_set_next(set, &index##_walk)) != NO_INDEX;)

/* The same for a byte with a bit for each priority. */
#define FOR_EACH_PRIORITY(priority, mask)                                                   \
	for (unsigned priority##_left = (mask), priority;                                   \
	     priority##_left && ((priority) = (unsigned)__builtin_ctz(priority##_left), 1); \
	     priority##_left &= priority##_left - 1)
