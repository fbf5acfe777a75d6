/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A header field of a raw flow that changes from frame to frame. */

#include <stdbool.h>

#include "base/random.h"
#include "wire/bits.h"

struct raw_field {
	uint16_t bit_offset; /* from the start of the frame */
	uint16_t bits;       /* at most 48, or 128 */
	uint32_t count;      /* values, before they repeat */
	uint128 *values;     /* a list, or NULL for start + i * step */
	uint128 start, step; /* modulo 2^bits */
	uint64_t random_key; /* unless 0, each value is `start` plus a draw below `step` */
};

/* Uniform below `limit`, which is at most 2^32, and the same whenever it is asked for. */
static inline uint64_t raw_draw(uint64_t key, uint64_t index, uint64_t limit)
{
	return (uint64_t)((uint128)random_next(&(struct random){key + hash_mix(index)}) * limit >>
	                  64);
}

/* The bits above the field's are not cleared. */
static inline uint128 raw_field_at(const struct raw_field *field, uint32_t position)
{
	if (field->values)
		return field->values[position];
	if (field->random_key)
		return field->start + raw_draw(field->random_key, position, (uint64_t)field->step);
	return field->start + position * field->step;
}

static inline uint128 raw_field_of_frame(const struct raw_field *field, uint64_t frame)
{
	return low_bits(raw_field_at(field, (uint32_t)(frame % field->count)), field->bits);
}

static inline bool raw_field_overlaps(const struct raw_field *field, unsigned bit_offset,
                                      unsigned bits)
{
	return field->bit_offset < bit_offset + bits &&
	       bit_offset < field->bit_offset + field->bits;
}

static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

/* After how many frames two cycles repeat together. */
static inline uint64_t common_cycle(uint32_t a, uint32_t b)
{
	return a / common_divisor(a, b) * b;
}
