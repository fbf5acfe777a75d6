/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The sizes and the rate of a raw flow. It is plain data, as commands carry it to running flows. */

#include "nic/raw/field.h"

#define RAW_MAX_WEIGHTED_SIZES 32

enum raw_size_kind {
	RAW_SIZE_FIXED,
	RAW_SIZE_INCREMENT,
	RAW_SIZE_RANDOM,
	RAW_SIZE_WEIGHTED,
};

/* Sizes include the FCS. */
struct raw_load {
	double frames_per_second; /* of the whole flow from its port, on average */
	uint32_t frame_bytes;     /* the longest */

	/* A fixed size needs none of these. */
	enum raw_size_kind kind;
	double mean_bytes;
	bool keeps_bit_rate; /* so that the time to the next frame follows each frame's size */
	uint32_t overhead;   /* the preamble and the least gap, which that time takes in */
	uint16_t least, step, count;
	uint16_t floor; /* to which shorter sizes of the range grow */
	uint16_t weighted[RAW_MAX_WEIGHTED_SIZES];
	uint32_t weight_below[RAW_MAX_WEIGHTED_SIZES]; /* of the sizes before it, out of 2^32 */
};

static inline uint32_t raw_size_in_range(const struct raw_load *load, uint32_t place)
{
	uint32_t bytes = load->least + place * load->step;

	return bytes < load->floor ? load->floor : bytes;
}

static inline uint32_t raw_weighted_size(const struct raw_load *load, uint64_t frame)
{
	/* Multiples of the golden ratio fall evenly, so a short flow keeps the weights too. */
	uint32_t point = (uint32_t)(frame * UINT64_C(0x9e3779b97f4a7c15) >> 32);
	unsigned chosen = 0;

	for (unsigned i = 1; i < load->count; i++)
		chosen += point >= load->weight_below[i];
	return load->weighted[chosen];
}

/* `key` gives each flow random sizes of its own. */
static inline uint32_t raw_size_of_frame(const struct raw_load *load, uint64_t key, uint64_t frame)
{
	switch (load->kind) {
	case RAW_SIZE_INCREMENT:
		return raw_size_in_range(load, (uint32_t)(frame % load->count));
	case RAW_SIZE_RANDOM:
		return raw_size_in_range(load, (uint32_t)raw_draw(key, frame, load->count));
	case RAW_SIZE_WEIGHTED:
		return raw_weighted_size(load, frame);
	default:
		return load->frame_bytes;
	}
}
