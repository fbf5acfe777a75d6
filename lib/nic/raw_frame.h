/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The bytes of a raw flow's frames. */

#include "nic/raw_settings.h"
#include "nic/raw_tag.h"

/* Fields that decide the priority are taken to repeat together within this many frames. */
#define RAW_PRIORITY_CYCLE_MAX (UINT32_C(1) << 20)

/* A frame with its changing fields, checksums and tag at zero. Offsets are 0 for what it lacks. */
struct raw_template {
	uint8_t head[FRAME_HEAD_BYTES];
	const struct raw_flow_settings *settings;
	uint32_t ip_sum, udp_sum;
	uint16_t length, stored;
	uint16_t ip, ipv4_checksum, udp, tag;
	uint16_t addresses; /* where the IP header's begin */
	bool is_pause;
};

void raw_template_init(struct raw_template *template, const struct raw_flow_settings *settings);

/* `positions` holds the index of each field's value. Writes FRAME_HEAD_BYTES. */
void raw_template_write(const struct raw_template *template, const uint32_t *positions,
                        const struct raw_tag *tag, uint8_t *out);

/* The priority of each frame until they repeat. The caller frees it. */
uint8_t *raw_template_priorities(const struct raw_template *template,
                                 const uint8_t *dscp_to_priority, uint32_t *count);
