/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/conductor.h"

#include <glib.h>

struct job_state {
	struct round round;
	uint32_t earlier_iterations; /* in this epoch, before this pass through the stage */
	uint32_t ranks_left;
	time_ps size_start; /* of the first round of this size in this pass */
	time_ps start, end;
};

struct tenant_state {
	uint32_t epoch, stage, pass;
	uint32_t jobs_started, jobs_running;
	time_ps end; /* the latest of its rounds */
};

struct conductor {
	const struct workload *workload;
	struct conductor_events *events;
	struct job_state *jobs;
	struct tenant_state *tenants;
	uint32_t tenants_running;
};

static const struct stage *current_stage(const struct conductor *conductor, uint32_t tenant)
{
	return &conductor->workload->tenants[tenant].stages[conductor->tenants[tenant].stage];
}

static void start_round(struct conductor *conductor, struct job_state *state, time_ps earliest)
{
	state->ranks_left = conductor->workload->jobs[state->round.job].member_count;
	state->start = conductor->events->start_round(conductor->events, &state->round, earliest);
	state->end = state->start;
	if (state->round.iteration == state->earlier_iterations)
		state->size_start = state->start;
}

/* Start the stage's next job, or all of them. */
static void start_jobs(struct conductor *conductor, uint32_t t, time_ps earliest)
{
	struct tenant_state *tenant = &conductor->tenants[t];
	const struct stage *stage = current_stage(conductor, t);

	do {
		uint32_t job = stage->first_job + tenant->jobs_started++;
		struct job_state *state = &conductor->jobs[job];

		/* Iterations count on through a stage's passes, so that each has its own number. */
		state->earlier_iterations = tenant->pass ? state->round.iteration + 1 : 0;
		state->round = (struct round){job, tenant->epoch, 0, state->earlier_iterations};
		tenant->jobs_running++;
		start_round(conductor, state, earliest);
	} while (stage->parallel && tenant->jobs_started < stage->job_count);
}

static void pass_done(struct conductor *conductor, uint32_t t)
{
	const struct tenant *tenant = &conductor->workload->tenants[t];
	const struct stage *stage = current_stage(conductor, t);
	struct tenant_state *state = &conductor->tenants[t];

	state->jobs_started = 0;
	if (++state->pass < stage->repeats) {
		start_jobs(conductor, t, state->end + stage->gap);
		return;
	}
	state->pass = 0;
	if (++state->stage < tenant->stage_count) {
		start_jobs(conductor, t, state->end);
		return;
	}
	state->stage = 0;
	if (++state->epoch < tenant->repeats) {
		start_jobs(conductor, t, state->end + tenant->gap);
		return;
	}
	conductor->tenants_running--;
	conductor->events->tenant_done(conductor->events, t, state->end);
}

static void job_done(struct conductor *conductor, uint32_t t, time_ps end)
{
	struct tenant_state *tenant = &conductor->tenants[t];

	tenant->end = time_max(tenant->end, end);
	if (--tenant->jobs_running)
		return;
	if (tenant->jobs_started < current_stage(conductor, t)->job_count)
		start_jobs(conductor, t, tenant->end);
	else
		pass_done(conductor, t);
}

static bool repeats_again(const struct job *job, const struct job_state *state)
{
	time_ps next = state->end + job->gap;

	if (!job->fill_time)
		return state->round.iteration + 1 - state->earlier_iterations < job->iterations;
	/* Rounds that take no time would never fill any. */
	return next > state->start && next - state->size_start < job->fill_time;
}

void conductor_rank_done(struct conductor *conductor, const struct record *record)
{
	const struct job *job = &conductor->workload->jobs[record->rank_done.round.job];
	struct job_state *state = &conductor->jobs[record->rank_done.round.job];

	state->end = time_max(state->end, record->time);
	if (--state->ranks_left)
		return;

	bool again = repeats_again(job, state);
	bool last_pass = conductor->tenants[job->tenant].pass + 1 >=
	                 current_stage(conductor, job->tenant)->repeats;

	conductor->events->round_done(conductor->events, &state->round, state->start, state->end,
	                              !again && last_pass);
	if (again) {
		state->round.iteration++;
	} else if (state->round.size_index + 1 < job->size_count) {
		state->round.size_index++;
		state->round.iteration = state->earlier_iterations;
	} else {
		job_done(conductor, job->tenant, state->end);
		return;
	}
	start_round(conductor, state, state->end + job->gap);
}

struct conductor *conductor_new(const struct workload *workload, struct conductor_events *events,
                                time_ps start)
{
	struct conductor *conductor = g_new(struct conductor, 1);

	*conductor = (struct conductor){
		.workload = workload,
		.events = events,
		.jobs = g_new0(struct job_state, workload->job_count),
		.tenants = g_new0(struct tenant_state, workload->tenant_count),
		.tenants_running = workload->tenant_count,
	};
	for (uint32_t t = 0; t < workload->tenant_count; t++)
		start_jobs(conductor, t, start);
	return conductor;
}

void conductor_free(struct conductor *conductor)
{
	if (!conductor)
		return;
	g_free(conductor->jobs);
	g_free(conductor->tenants);
	g_free(conductor);
}

bool conductor_finished(const struct conductor *conductor)
{
	return conductor->tenants_running == 0;
}
