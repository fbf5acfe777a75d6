/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The bytes of a raw flow's frames. */

#include "base/compiler.h"
#include "nic/raw/tag.h"
#include "roce/payload.h"

/* The most frames that raw_template_write() takes. */
#define RAW_WRITE_MAX_FRAMES 64

/* All that it takes to write a frame in which only the tag and one checksum change. */
struct raw_plain_frame {
	uint8_t head[FRAME_HEAD_BYTES];
	uint32_t sum;
	uint16_t tag, checksum; /* offsets; 0 for what it lacks */
	uint16_t for_zero;      /* what is sent for a checksum of 0 */
	uint16_t length, stored;
};

/* A frame with all that changes at zero. Sets of checksums have a bit for each of the settings'. */
struct raw_template {
	bool is_plain, has_one_length;
	struct raw_plain_frame plain;
	const struct raw_flow_settings *settings;
	const struct payload *payload;
	uint16_t tag, payload_from;
	uint8_t changing, to_end; /* checksums */
	uint32_t sums[RAW_MAX_CHECKSUMS];
	uint8_t head[FRAME_CM_HEAD_BYTES];
};

void raw_template_init(struct raw_template *template, const struct raw_flow_settings *settings,
                       const struct raw_load *load, const struct payload *payload);
void raw_template_set_destination(struct raw_template *template, const struct mac_addr *mac);

/* Whether its frames need buffers of FRAME_CM_HEAD_BYTES. */
static inline bool raw_flow_has_long_head(const struct raw_flow_settings *flow)
{
	return raw_least_frame_bytes(flow) - flow->padding > FRAME_HEAD_BYTES;
}

/* A frame that has no room for a trailer is stored whole. */
static inline uint16_t raw_template_stored(const struct raw_template *template, uint16_t length)
{
	return template->payload_from + sizeof(uint32_t) > length ? length : template->payload_from;
}

/* Write the flow's frames from number `first` on, which have their data, times and lengths. */
void raw_template_write(const struct raw_template *template, uint32_t flow, uint64_t first,
                        const struct frame *frames, unsigned count);

/* Adding a word to its own rotation folds it with the carry. */
static inline uint16_t checksum_of_sum(uint64_t sum)
{
	uint32_t half = (uint32_t)((sum + (sum << 32 | sum >> 32)) >> 32);

	return (uint16_t)(~(half + (half << 16 | half >> 16)) >> 16);
}

static inline void raw_plain_write(const struct raw_plain_frame *plain, const struct raw_tag *tag,
                                   uint8_t *out)
{
	uint64_t sum = plain->sum;

	/* Headers that end within one cache line dirty only that line. */
	memcpy(out, plain->head, CACHE_LINE);
	if (plain->stored > CACHE_LINE)
		memcpy(out + CACHE_LINE, plain->head + CACHE_LINE, FRAME_HEAD_BYTES - CACHE_LINE);
	if (plain->tag)
		sum += raw_tag_write(out + plain->tag, tag);
	if (plain->checksum)
		store_be16(out + plain->checksum, checksum_of_sum(sum) ?: plain->for_zero);
}
