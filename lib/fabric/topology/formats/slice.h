/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Python's indexes and slices, with which InfraGraph chooses among the items of one name. */

#include <stdbool.h>
#include <stdint.h>

struct slice {
	int64_t start, step;
	uint32_t length;
};

/* `text` is "", "[3]", "[-1]" or "[start:stop:step]". An index must be among the `count` items. */
bool slice_parse(const char *text, uint32_t count, struct slice *slice);

static inline uint32_t slice_item(const struct slice *slice, uint32_t index)
{
	return (uint32_t)(slice->start + slice->step * index);
}
