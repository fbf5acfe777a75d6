/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Payloads other than zeros: their bytes, and what those add to a frame's ICRC. */

#include <stddef.h>

#include "roce/icrc.h"
#include "roce/opcode.h"
#include "wire/packet.h"

/* Every header is a whole number of words long, but for Ethernet's. */
#define PAYLOAD_FIRST_START (ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES + BTH_BYTES)
#define PAYLOAD_STARTS ((FRAME_HEAD_BYTES - PAYLOAD_FIRST_START) / 4 + 1)

enum payload_kind {
	PAYLOAD_ZEROS,
	PAYLOAD_RANDOM,
	PAYLOAD_WORD,
};

struct payload_settings {
	enum payload_kind kind;
	uint32_t word;
};

/* Wherever one is passed, NULL stands for zeros. */
struct payload {
	uint8_t pattern[FRAME_PATTERN_BYTES];
	uint32_t sum_before[FRAME_PATTERN_BYTES]; /* of its 16-bit words, for Internet checksums */
	uint32_t icrc_terms[PAYLOAD_STARTS][FRAME_PATTERN_BYTES / 4];
};

/* For g_free(). */
struct payload *payload_new(const struct payload_settings *settings);

static inline const uint8_t *payload_pattern(const struct payload *payload)
{
	return payload ? payload->pattern : NULL;
}

/* The CRC is linear: this turns the ICRC of `bytes` zeros, `start` bytes into a frame, into theirs.
 */
static inline uint32_t payload_icrc_term(const struct payload *payload, unsigned start,
                                         unsigned bytes)
{
	if (__builtin_expect(!payload, 1))
		return 0;
	return payload->icrc_terms[(start - PAYLOAD_FIRST_START) / 4][bytes / 4];
}
