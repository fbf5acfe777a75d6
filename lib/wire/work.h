/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What an application asks of a queue pair. */

#include "base/time.h"

enum verb {
	VERB_WRITE,
	VERB_WRITE_IMMEDIATE,
	VERB_SEND,
	VERB_SEND_IMMEDIATE,
	VERB_READ,
	VERB_COUNT,
};

#define MESSAGE_MAX_BYTES (UINT32_C(1) << 31)

/*
 * A run of messages of `message_bytes` each, the last perhaps shorter. No bytes is one empty
 * message. The caller owns the memory and leaves it alone until `done` is called. If the QP fails,
 * `done` is never called: the failure is reported for the QP.
 */
struct work {
	uint64_t bytes;
	uint32_t message_bytes;
	uint32_t immediate;
	enum verb verb;
	uint32_t id; /* the caller's, as wr_id is in verbs */
	void (*done)(struct work *work, time_ps now);

	/* The QP's own. */
	struct work *next;
	uint64_t first, end; /* PSNs when sending, message counts when expecting */
};

static inline uint64_t work_messages(const struct work *work)
{
	return work->bytes ? (work->bytes - 1) / work->message_bytes + 1 : 1;
}

static inline uint32_t message_frames(uint32_t bytes, uint32_t mtu)
{
	return bytes ? (bytes - 1) / mtu + 1 : 1;
}

static inline uint64_t work_frames(const struct work *work, uint32_t mtu)
{
	uint64_t full = work_messages(work) - 1;

	return full * message_frames(work->message_bytes, mtu) +
	       message_frames((uint32_t)(work->bytes - full * work->message_bytes), mtu);
}
