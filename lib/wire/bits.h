/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Fields of up to 128 bits at any bit of a header, most significant bit first. Not for speed. */

#include <stdint.h>

typedef unsigned __int128 uint128;

static inline uint128 low_bits(uint128 value, unsigned bits)
{
	return bits < 128 ? value & (((uint128)1 << bits) - 1) : value;
}

static inline uint128 load_bits(const uint8_t *bytes, unsigned offset, unsigned bits)
{
	uint128 value = 0;

	for (unsigned bit = offset; bit < offset + bits; bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

static inline void store_bits(uint8_t *bytes, unsigned offset, unsigned bits, uint128 value)
{
	for (unsigned bit = offset + bits; bit-- > offset; value >>= 1) {
		uint8_t mask = 0x80 >> bit % 8;

		bytes[bit / 8] = value & 1 ? bytes[bit / 8] | mask : bytes[bit / 8] & ~mask;
	}
}
