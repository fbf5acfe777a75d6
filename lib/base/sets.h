/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Disjoint sets of indexes, each named by its lowest. */

#include <stdint.h>

#include <glib.h>

static inline uint32_t *sets_new(uint32_t count)
{
	uint32_t *sets = g_new(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		sets[i] = i;
	return sets;
}

static inline uint32_t sets_lowest(uint32_t *sets, uint32_t member)
{
	while (sets[member] != member)
		member = sets[member] = sets[sets[member]];
	return member;
}

static inline void sets_join(uint32_t *sets, uint32_t a, uint32_t b)
{
	a = sets_lowest(sets, a);
	b = sets_lowest(sets, b);
	sets[MAX(a, b)] = MIN(a, b);
}
