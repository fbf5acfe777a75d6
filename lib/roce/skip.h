/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How fast-forward moves both ends of a QP over frames that are never sent. The source is first
 * kept from sending until its frames have drained, so no frame in flight has a stale PSN.
 */

#include "metrics/skipped.h"
#include "roce/work_list.h"

struct qp;

struct skip_position {
	const struct work *work; /* that is being sent, or NULL */
	uint64_t next;           /* the first PSN that has not been sent */
	/* These two need a destination. */
	uint64_t arrived;          /* the first PSN that it lacks */
	uint64_t messages_awaited; /* until it next tells its owner, or UINT64_MAX */
	bool needs_frames;         /* for a READ, a repeat, or other work that is not plain */
};

/* Frames of one work that come before its last. */
struct skip {
	uint64_t frames, messages; /* the messages that they end */
	uint64_t bytes;            /* of the frames, from the BTH to the ICRC */
	struct message_span then;  /* the message of the frame that follows them */
};

struct skip_ops {
	/* `destination` may be NULL. */
	struct skip_position (*position)(const struct qp *source, const struct qp *destination);
	/* Whether all that was sent has arrived, and all that it asked for has come back. */
	bool (*is_drained)(const struct qp *source, const struct qp *destination, time_ps now);
	/*
	 * Move a drained QP on. `counts` are in proportion to those measured, and it corrects any
	 * that it knows exactly.
	 */
	void (*advance)(struct qp *source, struct qp *destination, const struct skip *skip,
	                struct flow_counts *counts);
	bool spreads; /* its frames over several paths */
};

extern const struct skip_ops rc_skip_ops, mrc_skip_ops;

static inline uint64_t expectations_awaited(const struct expectations *list, uint64_t messages)
{
	return list->head ? list->head->end - messages : UINT64_MAX;
}
