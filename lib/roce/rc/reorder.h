/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The requests that came early, by PSN. The window grows to the distance that is in use. */

#include <stdbool.h>
#include <stdint.h>

/* As much of a SEND or WRITE frame as the responder needs once it is in order. */
struct request {
	uint32_t dma_bytes; /* of its RETH, if it has one */
	uint16_t payload_bytes;
	uint16_t flags;  /* enum opcode_flag */
	uint8_t refusal; /* the NAK's syndrome, if the frame is invalid in itself */
	bool asks_ack;
};

struct reorder_window;

/* Keep a request that is `ahead` of `expected`. False if one with its PSN is there already. */
bool reorder_window_put(struct reorder_window **window, uint64_t expected, uint32_t ahead,
                        struct request request);

/* `psn` is the least that the window may hold. */
bool reorder_window_take(struct reorder_window *window, uint64_t psn, struct request *request);

/* Note that a request was discarded as too far ahead. True if no other discard is noted. */
bool reorder_window_discard(struct reorder_window **window, uint64_t psn);

enum discard_state {
	DISCARDS_NOT_REACHED,
	DISCARDS_SETTLED, /* they have come again, or are on their way */
	DISCARDS_MISSING,
};

/* `expected` has advanced. Discards are forgotten once it has reached the first. */
enum discard_state reorder_window_moved(struct reorder_window *window, uint64_t expected);

void reorder_window_free(struct reorder_window *window);
