/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The invariant CRC: CRC-32 over eight 0xff bytes and the IP packet, with the fields that switches
 * change counted as ones (IBA annex A17.3.3). Values are in memory order, as they stand in a frame.
 * The IP header has no options or extensions, and every length is a multiple of 4.
 */

#include <stdint.h>

#define ICRC_MAX_PACKET_BYTES 16384

/* Of `bytes` at `ip`, every one of them read. */
uint32_t icrc_of_packet(const uint8_t *ip, unsigned bytes);

/* Of `header_bytes` at `ip` followed by `zeros` zero bytes, in a time that they do not change. */
uint32_t icrc_of_headers(const uint8_t *ip, unsigned header_bytes, unsigned zeros);

/* The CRC is linear, so what a word adds to it depends only on what follows. */
struct icrc_word_table {
	uint32_t by_byte[4][256];
	uint32_t by_opcode[256]; /* of the BTH's first byte, if the word is its last */
};

/* For a word with `following` bytes between it and the ICRC. Tables are shared, and never freed. */
const struct icrc_word_table *icrc_word_table(unsigned following);

static inline uint32_t icrc_word_term(const struct icrc_word_table *table, uint32_t word)
{
	return table->by_byte[0][word & 0xff] ^ table->by_byte[1][word >> 8 & 0xff] ^
	       table->by_byte[2][word >> 16 & 0xff] ^ table->by_byte[3][word >> 24];
}
