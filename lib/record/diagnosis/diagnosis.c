/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/diagnosis.h"

#include "metrics/diagnosis.h"
#include "record/diagnosis/apportion.h"
#include "record/diagnosis/explain.h"
#include "record/operations.h"
#include "record/state.h"

/* A cause gets a row if it matters beside both the ideal time and the lost time... */
#define LEAST_SHARE 0.02
/* ...or if it is this much of the ideal time, and not below this much of the lost time. */
#define ALWAYS_SHOWN 0.5
#define NEVER_SHOWN 0.005

static struct usage timed_usage(const struct recorder *recorder, uint32_t index)
{
	const struct workload *workload = &recorder->plan->workload;
	struct size_times times = recorder_size_times(recorder, index);
	const struct operation *operation = &workload->operations[index];

	return (struct usage){
		.operation = operation,
		.data_size = times.data_size,
		.elapsed = times.elapsed,
		.ideal = times.ideal,
		.late = times.late,
		/* A job's ideal time has its copies in it. */
		.interconnect = times.payload.interconnect && !workload->job
	                                ? (double)times.payload.interconnect * 8 * PS_PER_S /
	                                          workload->interconnect_bps /
	                                          communicator_of(workload, operation)->member_count
	                                : 0,
		.ports = times.ports,
	};
}

/* Ports count through the whole run, so what earlier sizes met is taken off. */
static void measure_size(struct recorder *recorder, const struct snapshot *snapshot,
                         struct usage *usage)
{
	usage_of_operation(recorder->meter, snapshot, usage);
	for (guint i = 0; usage->link_lost.most > 0 && i < recorder->earlier_usage->len; i++) {
		const struct usage *earlier =
			&g_array_index(recorder->earlier_usage, struct usage, i);

		if (earlier->operation == usage->operation)
			usage->link_lost.most -= earlier->link_lost.most;
	}
}

void recorder_keep_usage(struct recorder *recorder, uint32_t operation,
                         const struct snapshot *snapshot)
{
	struct usage usage = timed_usage(recorder, operation);

	measure_size(recorder, snapshot, &usage);
	g_array_append_val(recorder->earlier_usage, usage);
}

struct budget {
	double elapsed, lost;
};

static void budget_add(struct budget *budget, const struct usage *usage)
{
	budget->elapsed += usage->elapsed;
	budget->lost += fmax(usage->elapsed - usage->ideal, 0);
}

static bool is_healthy(const struct run_evidence *run, struct budget budget)
{
	return !run->options->unshaped && budget.lost <= HEALTHY_LOSS * budget.elapsed;
}

/* The workload's subjects are the sizes that are over, and then each operation's present size. */
static uint32_t subject_count(const struct recorder *recorder)
{
	return recorder->earlier_usage->len + recorder->plan->workload.operation_count;
}

static struct usage subject_times(const struct recorder *recorder, uint32_t subject)
{
	const GArray *earlier = recorder->earlier_usage;

	return subject < earlier->len ? g_array_index(earlier, struct usage, subject)
	                              : timed_usage(recorder, subject - earlier->len);
}

struct tenant_times {
	struct budget budget;
	double congested;
};

/* False if its tenant is healthy. Each is judged by itself, so that none hides another. */
static bool measure_subject(struct recorder *recorder, const struct snapshot *snapshot,
                            const struct run_evidence *run, const struct tenant_times *tenants,
                            uint32_t subject, struct usage *usage)
{
	uint32_t operation = subject - recorder->earlier_usage->len;

	*usage = subject_times(recorder, subject);
	if (!usage->elapsed || is_healthy(run, tenants[usage->operation->tenant].budget))
		return false;
	if (subject < recorder->earlier_usage->len)
		return true;
	measure_size(recorder, snapshot, usage);
	if (run->ending.cut_short)
		usage_keep_finished(usage,
		                    recorder_size_times(recorder, operation).payload.network);
	return true;
}

static bool met_congestion(const struct usage *usage)
{
	return fmin(usage->held.most, usage->elapsed - usage->ideal) >
	       HEALTHY_LOSS * usage->elapsed;
}

static void find_spans(const struct recorder *recorder, const struct tenant_times *tenants,
                       struct run_evidence *run)
{
	time_ps end = recorder->last_round_end;

	for (uint32_t i = 0; i < recorder->plan->workload.tenant_count; i++) {
		run->span = fmax(run->span, tenants[i].budget.elapsed);
		run->congested_span = fmax(run->congested_span, tenants[i].congested);
	}
	/* Operations in parallel take less time than their sum. */
	run->span = fmin(run->span, (double)(end - recorder->origin));
	run->congested_span = fmin(run->congested_span, run->span);
	/* The links have carried an unfinished round too. */
	if (run->ending.cut_short && run->ending.time > end) {
		run->span += (double)(run->ending.time - end);
		run->congested_span += (double)(run->ending.time - end);
	}
}

static void examine_workload(struct recorder *recorder, const struct snapshot *snapshot,
                             struct run_evidence *run, struct findings *findings)
{
	g_autofree struct tenant_times *tenants =
		g_new0(struct tenant_times, recorder->plan->workload.tenant_count);
	struct usage usage;

	if (!recorder->last_round_end)
		return;
	for (uint32_t subject = 0; subject < subject_count(recorder); subject++) {
		usage = subject_times(recorder, subject);
		budget_add(&tenants[usage.operation->tenant].budget, &usage);
	}
	for (uint32_t subject = 0; run->network->busiest_inner && subject < subject_count(recorder);
	     subject++)
		if (measure_subject(recorder, snapshot, run, tenants, subject, &usage) &&
		    met_congestion(&usage))
			tenants[usage.operation->tenant].congested += usage.elapsed;
	find_spans(recorder, tenants, run);
	for (uint32_t subject = 0; subject < subject_count(recorder); subject++)
		if (measure_subject(recorder, snapshot, run, tenants, subject, &usage))
			apportion_lost_time(run, &usage, findings);
}

static void examine_flows(struct recorder *recorder, const struct snapshot *snapshot,
                          struct run_evidence *run, struct findings *findings)
{
	for (uint32_t port = 0; port < recorder->plan->port_count; port++)
		run->span =
			fmax(run->span, usage_of_flows(recorder->meter, snapshot, port).elapsed);
	/* That sum counts twice the time in which one priority sent while another was paused. */
	run->span = fmin(run->span, (double)(run->ending.time - recorder->origin));
	for (uint32_t port = 0; port < recorder->plan->port_count; port++) {
		struct usage usage = usage_of_flows(recorder->meter, snapshot, port);
		struct budget budget = {0};

		budget_add(&budget, &usage);
		if (!is_healthy(run, budget))
			apportion_lost_time(run, &usage, findings);
	}
}

static void examine_flow_list(struct recorder *recorder, const struct snapshot *snapshot,
                              const struct run_evidence *run, struct findings *findings)
{
	struct flow_time_sums sums = flow_recorder_sums(recorder->flows);
	struct usage usage = {.elapsed = sums.elapsed, .ideal = sums.ideal, .late = sums.late};
	struct budget budget = {0};

	budget_add(&budget, &usage);
	if (is_healthy(run, budget))
		return;
	usage_of_flow_list(recorder->meter, snapshot, &usage);
	apportion_flow_list(run, &usage, findings);
}

struct cause {
	double time;
	enum mechanism largest;
};

static int by_falling_time(const void *a, const void *b)
{
	const struct cause *left = a, *right = b;

	if (left->time != right->time)
		return left->time < right->time ? 1 : -1;
	return (int)left->largest - (int)right->largest;
}

/* Returns how many there are. */
static size_t rank_causes(const struct findings *findings, struct cause causes[MECHANISMS])
{
	size_t count = 0;

	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++) {
		struct cause *cause = causes;

		while (cause < causes + count &&
		       !g_str_equal(mechanism_cause(cause->largest), mechanism_cause(mechanism)))
			cause++;
		if (cause == causes + count)
			causes[count++] = (struct cause){0, mechanism};
		cause->time += findings->of[mechanism].time;
		if (findings->of[mechanism].time > findings->of[cause->largest].time)
			cause->largest = mechanism;
	}
	qsort(causes, count, sizeof(*causes), by_falling_time);
	return count;
}

static void write_causes(struct recorder *recorder, const struct run_evidence *run,
                         const struct findings *findings)
{
	struct cause causes[MECHANISMS];
	size_t count = rank_causes(findings, causes);
	double lost = 0;

	for (size_t i = 0; i < count; i++)
		lost += causes[i].time;

	double least = CLAMP(ALWAYS_SHOWN * findings->ideal, NEVER_SHOWN * lost,
	                     LEAST_SHARE * fmax(findings->ideal, lost));

	for (size_t i = 0; i < count && causes[i].time > (i ? least : 0); i++) {
		enum mechanism mechanism = causes[i].largest;
		struct explanation words = explain(run, mechanism, &findings->of[mechanism]);
		struct diagnosis_row row = {mechanism_cause(mechanism),
		                            100 * causes[i].time / lost,
		                            causes[i].time / PS_PER_MS,
		                            words.place,
		                            words.evidence,
		                            words.advice};

		recorder->rows->put(recorder->rows, diagnosis_table(), &row);
		g_free(words.place);
		g_free(words.evidence);
		g_free(words.advice);
	}
}

void recorder_diagnose(struct recorder *recorder, const struct snapshot *snapshot,
                       struct network_use *network, struct run_ending ending)
{
	struct run_evidence run = {recorder->qp_map, recorder->plan, &recorder->options, network,
	                           .ending = ending};
	g_autofree struct findings *findings = g_new0(struct findings, 1);

	network_use_survey(network, recorder->plan, snapshot->ports);
	/* Flows beside a workload are there to disturb it. */
	if (recorder->flows)
		examine_flow_list(recorder, snapshot, &run, findings);
	else if (ending.ran_workload)
		examine_workload(recorder, snapshot, &run, findings);
	else
		examine_flows(recorder, snapshot, &run, findings);
	results_clear_table(recorder->results, diagnosis_table()->name);
	write_causes(recorder, &run, findings);
}
