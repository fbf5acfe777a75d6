/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Takes ranks through one step of their graphs, and accounts for their time. */

#include "coll/node.h"
#include "coll/workload.h"

/* A node of a rank's graph, from when its dependencies have ended until it has. */
struct job_task {
	struct node node; /* without its membership */
	const struct job_node *source;
	uint32_t rank;
	uint32_t member; /* of a call's communicator */

	/* The walk's own. */
	struct job_walk *walk;
	uint32_t ready_slot;
	struct job_task *next_free;
};

/* What runs the tasks: a shard's scheduler, or a model of the network. */
struct job_runner {
	/* As scheduler_start(). */
	void (*start)(struct job_runner *runner, struct job_task *task, time_ps now);
	/* The rank at this place among the walks' has ended its step. */
	void (*step_done)(struct job_runner *runner, uint32_t place, time_ps now);
};

struct job_walks;

/* `records`, which may be NULL, gets RECORD_JOB_NODE and RECORD_JOB_SPAN. */
struct job_walks *job_walks_new(const struct workload *workload, const uint32_t *ranks,
                                uint32_t rank_count, struct job_runner *runner,
                                struct record_sink *records);

/* It frees the tasks that are under way too. */
void job_walks_free(struct job_walks *walks);

/* For a rank whose graph is empty, the step is done before this returns. */
void job_walks_begin_step(struct job_walks *walks, uint32_t place, uint32_t step, time_ps now);
