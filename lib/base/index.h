/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

/* Ports, NICs, ranks and QPs refer to one another by their index in the plan. */
#define NO_INDEX UINT32_MAX

/* For qsort() and bsearch(). */
static inline int compare_indexes(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}
