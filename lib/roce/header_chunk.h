/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The headers of a run of Middle frames, held in vector registers to be copied or compared. */

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t header_chunk __attribute__((vector_size(32), aligned(1), may_alias));

/* Three overlapping chunks cover the 54 to 78 bytes that end with the PSN. */
struct header_chunks {
	header_chunk head, body, tail;
	size_t body_at, tail_at;
};

static inline void header_chunks_load(struct header_chunks *chunks, const uint8_t *headers,
                                      unsigned bytes, uint32_t psn)
{
	typedef uint32_t words __attribute__((vector_size(32)));

	chunks->tail_at = bytes - sizeof(header_chunk);
	chunks->body_at = chunks->tail_at / 2;
	chunks->head = *(const header_chunk *)headers;
	chunks->body = *(const header_chunk *)(headers + chunks->body_at);
	chunks->tail = (header_chunk)((words){0, 0, 0, 0, 0, 0, 0, htobe32(psn)} |
	                              ((words) * (const header_chunk *)(headers + chunks->tail_at) &
	                               ~(words){0, 0, 0, 0, 0, 0, 0, UINT32_MAX}));
}

/* Only the PSN's low byte counts up, so a run must end where that wraps. */
static inline void header_chunks_next_psn(struct header_chunks *chunks)
{
	typedef uint8_t bytes __attribute__((vector_size(32)));
	const header_chunk last_byte = {0, 0, 0, htobe64(1)};

	chunks->tail = (header_chunk)((bytes)chunks->tail + (bytes)last_byte);
}

/* `is_long`: the head and the tail may leave a gap. */
static inline void header_chunks_store(const struct header_chunks *chunks, bool is_long,
                                       uint8_t *out)
{
	*(header_chunk *)out = chunks->head;
	if (is_long)
		*(header_chunk *)(out + chunks->body_at) = chunks->body;
	*(header_chunk *)(out + chunks->tail_at) = chunks->tail;
}

/* Not zero if they differ from those at `data`. */
static inline uint64_t header_chunks_compare(const struct header_chunks *chunks, bool is_long,
                                             const uint8_t *data)
{
	header_chunk differ = (*(const header_chunk *)data ^ chunks->head) |
	                      (*(const header_chunk *)(data + chunks->tail_at) ^ chunks->tail);

	if (is_long)
		differ |= *(const header_chunk *)(data + chunks->body_at) ^ chunks->body;
	differ |= __builtin_shufflevector(differ, differ, 2, 3, 0, 1);
	return differ[0] | differ[1];
}
