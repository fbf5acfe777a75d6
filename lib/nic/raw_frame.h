/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The bytes of a raw flow's frames. */

#include "base/compiler.h"
#include "nic/raw_settings.h"
#include "nic/raw_tag.h"

/* Fields that decide the priority are taken to repeat together within this many frames. */
#define RAW_PRIORITY_CYCLE_MAX (UINT32_C(1) << 20)

/* A frame with its changing fields, UDP checksum and tag at zero. What it lacks has offset 0. */
struct raw_template {
	uint8_t head[FRAME_HEAD_BYTES];
	const struct raw_flow_settings *settings;
	uint32_t ip_sum, udp_sum;
	uint16_t length, stored;
	uint16_t ip, ipv4_checksum, udp, tag;
	uint16_t addresses; /* where the IP header's begin */
	bool varies, is_pause;
};

void raw_template_init(struct raw_template *template, const struct raw_flow_settings *settings);

/* Have the frames carry a pattern after their tag, in place of zeros. */
void raw_template_set_pattern(struct raw_template *template, const uint8_t *pattern);

/* Write the changing fields and the IPv4 checksum. Returns their share of the UDP checksum. */
uint64_t raw_template_vary(const struct raw_template *template, const uint32_t *positions,
                           uint8_t *out);

/* Adding a word to its own rotation folds it with the carry. */
static inline uint16_t checksum_of_sum(uint64_t sum)
{
	uint32_t half = (uint32_t)((sum + (sum << 32 | sum >> 32)) >> 32);

	return (uint16_t)(~(half + (half << 16 | half >> 16)) >> 16);
}

/* `positions` holds the index of each field's value. */
static inline void raw_template_write(const struct raw_template *template,
                                      const uint32_t *positions, const struct raw_tag *tag,
                                      uint8_t *out)
{
	uint64_t udp_sum = template->udp_sum;

	/* Headers that end within one cache line dirty only that line. */
	memcpy(out, template->head, CACHE_LINE);
	if (template->stored > CACHE_LINE)
		memcpy(out + CACHE_LINE, template->head + CACHE_LINE,
		       FRAME_HEAD_BYTES - CACHE_LINE);
	if (template->varies)
		udp_sum += raw_template_vary(template, positions, out);
	if (template->tag)
		udp_sum += raw_tag_write(out + template->tag, tag);
	if (template->udp)
		store_be16(out + template->udp + 6, checksum_of_sum(udp_sum) ?: 0xffff);
}

/* The priority of each frame until they repeat. The caller frees it. */
uint8_t *raw_template_priorities(const struct raw_template *template,
                                 const uint8_t *dscp_to_priority, uint32_t *count);
