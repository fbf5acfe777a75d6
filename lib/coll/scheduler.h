/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Walks the programs of the ranks on one shard. It knows nothing of packets or threads. */

#include "coll/channel_map.h"
#include "metrics/record.h"

struct scheduler;

/* Neither call completes the work before it returns. QPs are numbered as in connections.h. */
struct qp_access {
	/* Send the messages; done when the last is acknowledged. */
	void (*post)(struct qp_access *access, uint32_t qp, struct work *work, time_ps now);
	/*
	 * Wait for the next work_messages() messages from the peer, which may have come already:
	 * then it returns true, and `done` is not called.
	 */
	bool (*expect)(struct qp_access *access, uint32_t qp, struct work *work);
	/* The payload bytes of a full frame. It is asked only of a QP that has sent. */
	uint32_t (*mtu)(struct qp_access *access, uint32_t qp);
};

/* With an interconnect, `ranks` holds whole hosts. */
struct scheduler *scheduler_new(const struct workload *workload,
                                const struct channel_map *channel_map, const uint32_t *ranks,
                                uint32_t rank_count, struct qp_access *qps,
                                struct record_sink *records);
void scheduler_free(struct scheduler *scheduler);

/* Have its members of the operation begin at `start`. Each ends with a RECORD_RANK_DONE. */
void scheduler_start(struct scheduler *scheduler, const struct round *round, time_ps start);

/* Post nothing more. Work that QPs hold stays valid until the scheduler is freed. */
void scheduler_stop(struct scheduler *scheduler);

/* Do what is due by `now`: starts, interconnect copies, credits. */
void scheduler_advance(struct scheduler *scheduler, time_ps now);
time_ps scheduler_deadline(const struct scheduler *scheduler);

/* The step of the rank's program that uses this QP now, or NO_INDEX. */
uint32_t scheduler_step_of(const struct scheduler *scheduler, uint32_t qp);
