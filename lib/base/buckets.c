/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/buckets.h"

#include <glib.h>

struct buckets buckets_fill(uint32_t count, uint32_t item_count,
                            uint32_t (*key)(const void *context, uint32_t item),
                            const void *context)
{
	/* The spare item keeps the array from being NULL. */
	struct buckets buckets = {count, g_new0(uint32_t, count + 1),
	                          g_new(uint32_t, item_count + 1)};

	for (uint32_t i = 0; i < item_count; i++)
		buckets.start[key(context, i)]++;
	for (uint32_t b = 0; b < count; b++)
		buckets.start[b + 1] += buckets.start[b];
	for (uint32_t i = item_count; i-- > 0;)
		buckets.items[--buckets.start[key(context, i)]] = i;
	return buckets;
}

void buckets_clear(struct buckets *buckets)
{
	g_free(buckets->start);
	g_free(buckets->items);
}
