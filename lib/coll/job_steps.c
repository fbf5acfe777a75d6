/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/job_steps.h"

#include "coll/job_walk.h"
#include "coll/workload_barriers.h"

struct stepping_rank {
	struct node barrier;
	struct job_steps *steps;
	struct barrier_arrival arrival;
	uint32_t steps_begun;
	time_ps start;
};

struct job_steps {
	struct job_runner runner;
	struct scheduler *scheduler;
	const struct channel_map *map;
	struct record_sink *records;
	struct job_walks *walks;
	struct stepping_rank ranks[];
};

static uint32_t step_count(const struct job_steps *steps)
{
	return steps->map->workload->operations[JOB_STEP].iterations;
}

static void start_task(struct job_runner *runner, struct job_task *task, time_ps now)
{
	struct job_steps *steps = CONTAINER_OF(runner, struct job_steps, runner);
	const struct operation *operations = steps->map->workload->operations;

	if (task->node.kind != NODE_COMPUTE)
		task->node.membership = membership_of(
			steps->map, operations[task->node.round.operation].communicator,
			task->member);
	scheduler_start(steps->scheduler, &task->node, now);
}

static void barrier_opened(struct node *node, time_ps now)
{
	struct stepping_rank *rank = CONTAINER_OF(node, struct stepping_rank, barrier);
	struct job_steps *steps = rank->steps;

	if (rank->steps_begun == step_count(steps))
		return;
	rank->start = now;
	job_walks_begin_step(steps->walks, (uint32_t)(rank - steps->ranks), rank->steps_begun++,
	                     now);
}

static void end_step(struct job_runner *runner, uint32_t place, time_ps now)
{
	struct job_steps *steps = CONTAINER_OF(runner, struct job_steps, runner);
	struct stepping_rank *rank = &steps->ranks[place];
	const struct workload *workload = steps->map->workload;
	struct round round = {JOB_STEP, .iteration = rank->steps_begun - 1};

	steps->records->put(steps->records,
	                    &(struct record){.kind = RECORD_RANK_DONE,
	                                     .time = now,
	                                     .rank_done = {round, rank->barrier.membership->rank,
	                                                   rank->start}});
	rank->arrival = (struct barrier_arrival){
		.barrier = round_barrier(workload, JOB_STEP),
		.next = barrier_after(workload, JOB_STEP, 0, 0),
		.final_from = rank->steps_begun == step_count(steps) ? 0 : TIME_NEVER,
		.round = round,
		.last_pass = true,
	};
	rank->barrier.arrival = &rank->arrival;
	rank->barrier.opening.barrier = rank->arrival.barrier.id;
	scheduler_start(steps->scheduler, &rank->barrier, now);
}

struct job_steps *job_steps_new(struct scheduler *scheduler, const struct scheduler_setup *setup)
{
	const struct workload *workload = setup->channel_map->workload;
	struct job_steps *steps =
		g_malloc(sizeof(*steps) + setup->rank_count * sizeof(*steps->ranks));

	*steps = (struct job_steps){
		{start_task, end_step},
		scheduler,
		setup->channel_map,
		setup->records,
		job_walks_new(workload, setup->ranks, setup->rank_count, &steps->runner,
	                      setup->records),
	};
	for (uint32_t i = 0; i < setup->rank_count; i++) {
		steps->ranks[i] = (struct stepping_rank){
			{.kind = NODE_BARRIER,
		         .done = barrier_opened,
		         .membership = membership_of(steps->map,
		                                     workload->operations[JOB_STEP].communicator,
		                                     setup->ranks[i]),
		         .opening.barrier = gate_before(workload, JOB_STEP).id},
			.steps = steps,
		};
		scheduler_start(scheduler, &steps->ranks[i].barrier, 0);
	}
	return steps;
}

void job_steps_free(struct job_steps *steps)
{
	if (!steps)
		return;
	job_walks_free(steps->walks);
	g_free(steps);
}
