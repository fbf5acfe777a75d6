/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What a requester knows of each frame from the first that is not acknowledged to the last that it
 * sent. PSNs are unwrapped.
 */

#include <glib.h>

#include "base/time.h"
#include "roce/mrc/headers.h"

#define SEND_TIME_SHIFT 6 /* to the 64 ps, which 42 bits hold for over four minutes */
#define SEND_TIME_BITS 42

enum frame_state {
	FRAME_IN_FLIGHT,
	FRAME_ARRIVED,
	/* These two wait to be sent again. */
	FRAME_REFUSED, /* by a NACK */
	FRAME_VANISHED,
};

struct sent_frame {
	uint64_t time : SEND_TIME_BITS; /* when its last bit last left */
	uint64_t ev : 8;
	uint64_t nacks : 8;
	uint64_t state : 2;
	uint64_t resends : 2;      /* 0, 1, or 2 for more */
	uint64_t was_inferred : 1; /* lost, which a frame may be only once (MRC 7.4.5) */
	uint64_t is_full : 1;
};

struct scoreboard {
	struct sent_frame *frames; /* a ring */
	uint32_t size;             /* a power of two, or 0 */
	uint32_t in_flight, lost;  /* frames */
	uint32_t lost_bytes;
	uint64_t unacked, next;
	uint64_t resent_end; /* none from this on has been sent again */
	uint64_t first_lost; /* none before this is */
	/* In nominal bytes, with each PSN counted once. */
	uint64_t sent_bytes, received_bytes;
};

static inline struct sent_frame *scoreboard_at(const struct scoreboard *board, uint64_t psn)
{
	return &board->frames[psn & (board->size - 1)];
}

static inline uint64_t send_time_of(time_ps time)
{
	return time >> SEND_TIME_SHIFT & ((UINT64_C(1) << SEND_TIME_BITS) - 1);
}

/* `latest` is no earlier than the frame's time. */
static inline time_ps sent_frame_time(struct sent_frame frame, time_ps latest)
{
	uint64_t age = send_time_of(latest - ((uint64_t)frame.time << SEND_TIME_SHIFT));

	return ((latest >> SEND_TIME_SHIFT) - age) << SEND_TIME_SHIFT;
}

/* Make room for `count` frames. It is called as work is posted, so that sending never allocates. */
static inline void scoreboard_reserve(struct scoreboard *board, uint32_t count)
{
	if (count <= board->size)
		return;

	const struct scoreboard old = *board;

	board->size = 1U << g_bit_storage(count - 1);
	board->frames = g_new(struct sent_frame, board->size);
	for (uint64_t psn = old.unacked; psn < old.next; psn++)
		*scoreboard_at(board, psn) = *scoreboard_at(&old, psn);
	g_free(old.frames);
}

/*
 * What is thought neither received nor lost (MRC 8.3.1). A SACK rounds its bytes up, which must not
 * let one more frame into a window of one. The count of frames bounds the result, as a transport
 * ACK tells of frames but not of bytes.
 */
static inline uint64_t scoreboard_bytes_in_flight(const struct scoreboard *board,
                                                  uint32_t largest_frame_bytes)
{
	uint64_t sent = board->sent_bytes + (board->received_bytes ? RECEIVED_UNIT_BYTES - 1 : 0);
	uint64_t gone = MIN(board->received_bytes + board->lost_bytes, sent);

	return MIN(sent - gone, (uint64_t)board->in_flight * largest_frame_bytes);
}

/* Every frame on it is in flight for the first time, so their times rise with their PSNs. */
static inline bool scoreboard_is_plain(const struct scoreboard *board)
{
	return board->in_flight == board->next - board->unacked &&
	       board->resent_end <= board->unacked;
}

/* The lowest PSN that waits to be sent again. There must be one. */
static inline uint64_t scoreboard_first_lost(struct scoreboard *board)
{
	board->first_lost = MAX(board->first_lost, board->unacked);
	while (scoreboard_at(board, board->first_lost)->state < FRAME_REFUSED)
		board->first_lost++;
	return board->first_lost;
}
