/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Lists of work, as every transport keeps them: posted work by PSN, and expectations by count. */

#include <glib.h>

#include "wire/work.h"

/* Unwrapped PSNs start here, so that one just behind the first is still positive. */
#define PSN_ORIGIN (UINT64_C(1) << 24)

/* One message of a work. */
struct message_span {
	uint64_t index;      /* in the work */
	uint64_t first, end; /* PSNs */
	uint32_t bytes;
};

static inline struct message_span work_message_at(const struct work *work, uint64_t psn,
                                                  uint32_t mtu)
{
	uint64_t frames = message_frames(work->message_bytes, mtu);
	uint64_t index = (psn - work->first) / frames, first = work->first + index * frames;

	return (struct message_span){
		index, first, MIN(first + frames, work->end),
		(uint32_t)MIN(work->message_bytes, work->bytes - index * work->message_bytes)};
}

/* The work's messages that end before `psn`. */
static inline uint64_t work_messages_before(const struct work *work, uint64_t psn, uint32_t mtu)
{
	if (psn >= work->end)
		return work_messages(work);
	return (psn - work->first) / message_frames(work->message_bytes, mtu);
}

/* The messages of a list whose last PSNs are in [from, to). */
static inline uint64_t works_messages_ending(const struct work *work, uint64_t from, uint64_t to,
                                             uint32_t mtu)
{
	uint64_t messages = 0;

	for (; work && work->first < to; work = work->next)
		messages += work_messages_before(work, to, mtu) -
		            work_messages_before(work, MAX(from, work->first), mtu);
	return messages;
}

/* When a QP fails, the messages that were begun have failed; so has the first, if none could be. */
static inline uint32_t works_messages_failed(const struct work *work, uint64_t completed,
                                             uint64_t sent, uint32_t mtu)
{
	uint64_t begun = MAX(sent, completed + 1), messages = 0;

	for (; work && work->first < begun; work = work->next)
		messages += work_messages_before(work, MIN(begun, work->end) - 1, mtu) + 1 -
		            work_messages_before(work, MAX(completed, work->first), mtu);
	return (uint32_t)messages;
}

/* Keep only the messages that have a PSN before `sent`. */
static inline void work_cut_short(struct work *work, uint64_t sent, uint32_t mtu)
{
	if (sent <= work->first) {
		work->end = work->first;
		return;
	}

	uint64_t begun = work_messages_before(work, sent - 1, mtu) + 1;

	work->bytes = MIN(work->bytes, begun * work->message_bytes);
	work->end = work->first + work_frames(work, mtu);
}

/* Works that wait for the peer's messages. */
struct expectations {
	uint64_t awaited; /* the message count at which the last of them ends */
	struct work *head, *tail;
};

/* True, and the work is not kept, if the `messages` that have come cover it. */
static inline bool expectations_add(struct expectations *list, struct work *work, uint64_t messages)
{
	list->awaited += work_messages(work);
	if (list->awaited <= messages && !list->head)
		return true;
	work->end = list->awaited;
	work->next = NULL;
	*(list->head ? &list->tail->next : &list->head) = work;
	list->tail = work;
	return false;
}

static inline void expectations_complete(struct expectations *list, uint64_t messages, time_ps now)
{
	struct work *work;

	while ((work = list->head) && work->end <= messages) {
		list->head = work->next;
		work->done(work, now);
	}
}
