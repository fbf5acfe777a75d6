/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/conductor.h"

#include <glib.h>

struct operation_state {
	struct round round;
	uint32_t earlier_iterations; /* in this epoch, before this pass through the stage */
	uint32_t ranks_left;
	time_ps size_start; /* of the first round of this size in this pass */
	time_ps start, end;
};

struct tenant_state {
	uint32_t epoch, stage, pass;
	uint32_t operations_started, operations_running;
	time_ps end; /* the latest of its rounds */
};

struct conductor {
	const struct workload *workload;
	struct conductor_events *events;
	struct operation_state *operations;
	struct tenant_state *tenants;
	uint32_t tenants_running;
};

static const struct stage *current_stage(const struct conductor *conductor, uint32_t tenant)
{
	return &conductor->workload->tenants[tenant].stages[conductor->tenants[tenant].stage];
}

static void start_round(struct conductor *conductor, struct operation_state *state,
                        time_ps earliest)
{
	state->ranks_left = conductor->workload->operations[state->round.operation].member_count;
	state->start = conductor->events->start_round(conductor->events, &state->round, earliest);
	state->end = state->start;
	if (state->round.iteration == state->earlier_iterations)
		state->size_start = state->start;
}

/* Start the stage's next operation, or all of them. */
static void start_operations(struct conductor *conductor, uint32_t t, time_ps earliest)
{
	struct tenant_state *tenant = &conductor->tenants[t];
	const struct stage *stage = current_stage(conductor, t);

	do {
		uint32_t operation = stage->first_operation + tenant->operations_started++;
		struct operation_state *state = &conductor->operations[operation];

		/* Iterations count on through a stage's passes, so that each has its own number. */
		state->earlier_iterations = tenant->pass ? state->round.iteration + 1 : 0;
		state->round =
			(struct round){operation, tenant->epoch, 0, state->earlier_iterations};
		tenant->operations_running++;
		start_round(conductor, state, earliest);
	} while (stage->parallel && tenant->operations_started < stage->operation_count);
}

static void pass_done(struct conductor *conductor, uint32_t t)
{
	const struct tenant *tenant = &conductor->workload->tenants[t];
	const struct stage *stage = current_stage(conductor, t);
	struct tenant_state *state = &conductor->tenants[t];

	state->operations_started = 0;
	if (++state->pass < stage->repeats) {
		start_operations(conductor, t, state->end + stage->gap);
		return;
	}
	state->pass = 0;
	if (++state->stage < tenant->stage_count) {
		start_operations(conductor, t, state->end);
		return;
	}
	state->stage = 0;
	if (++state->epoch < tenant->repeats) {
		start_operations(conductor, t, state->end + tenant->gap);
		return;
	}
	conductor->tenants_running--;
	conductor->events->tenant_done(conductor->events, t, state->end);
}

static void operation_done(struct conductor *conductor, uint32_t t, time_ps end)
{
	struct tenant_state *tenant = &conductor->tenants[t];

	tenant->end = time_max(tenant->end, end);
	if (--tenant->operations_running)
		return;
	if (tenant->operations_started < current_stage(conductor, t)->operation_count)
		start_operations(conductor, t, tenant->end);
	else
		pass_done(conductor, t);
}

static bool repeats_again(const struct operation *operation, const struct operation_state *state)
{
	time_ps next = state->end + operation->gap;

	if (!operation->fill_time)
		return state->round.iteration + 1 - state->earlier_iterations <
		       operation->iterations;
	/* Rounds that take no time would never fill any. */
	return next > state->start && next - state->size_start < operation->fill_time;
}

void conductor_rank_done(struct conductor *conductor, const struct record *record)
{
	const struct operation *operation =
		&conductor->workload->operations[record->rank_done.round.operation];
	struct operation_state *state = &conductor->operations[record->rank_done.round.operation];

	state->end = time_max(state->end, record->time);
	if (--state->ranks_left)
		return;

	bool again = repeats_again(operation, state);
	bool last_pass = conductor->tenants[operation->tenant].pass + 1 >=
	                 current_stage(conductor, operation->tenant)->repeats;

	conductor->events->round_done(conductor->events, &state->round, state->start, state->end,
	                              !again && last_pass);
	if (again) {
		state->round.iteration++;
	} else if (state->round.size_index + 1 < operation->size_count) {
		state->round.size_index++;
		state->round.iteration = state->earlier_iterations;
	} else {
		operation_done(conductor, operation->tenant, state->end);
		return;
	}
	start_round(conductor, state, state->end + operation->gap);
}

struct conductor *conductor_new(const struct workload *workload, struct conductor_events *events,
                                time_ps start)
{
	struct conductor *conductor = g_new(struct conductor, 1);

	*conductor = (struct conductor){
		.workload = workload,
		.events = events,
		.operations = g_new0(struct operation_state, workload->operation_count),
		.tenants = g_new0(struct tenant_state, workload->tenant_count),
		.tenants_running = workload->tenant_count,
	};
	for (uint32_t t = 0; t < workload->tenant_count; t++)
		start_operations(conductor, t, start);
	return conductor;
}

void conductor_free(struct conductor *conductor)
{
	if (!conductor)
		return;
	g_free(conductor->operations);
	g_free(conductor->tenants);
	g_free(conductor);
}

bool conductor_finished(const struct conductor *conductor)
{
	return conductor->tenants_running == 0;
}
