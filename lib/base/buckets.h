/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

/* Numbers sorted into numbered buckets: bucket b is items[start[b]] up to items[start[b + 1]]. */
struct buckets {
	uint32_t count;
	uint32_t *start;
	uint32_t *items;
};

/* Puts each number below `item_count` into the bucket that `key` names, in rising order. */
struct buckets buckets_fill(uint32_t count, uint32_t item_count,
                            uint32_t (*key)(const void *context, uint32_t item),
                            const void *context);
void buckets_clear(struct buckets *buckets);

static inline uint32_t bucket_size(const struct buckets *buckets, uint32_t bucket)
{
	return buckets->start[bucket + 1] - buckets->start[bucket];
}

static inline const uint32_t *bucket_items(const struct buckets *buckets, uint32_t bucket)
{
	return buckets->items + buckets->start[bucket];
}
