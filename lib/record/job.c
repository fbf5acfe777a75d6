/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/job.h"

#include "record/job_series.h"
#include "record/rounds.h"

struct step_tally {
	double rank_time[RANK_ACTIVITIES];
	struct payload_bytes payload;
};

/* A row of `operations`. */
struct operation_tally {
	struct operations_row row; /* with its counts and times yet to be filled in */
	double bus_factor;
	uint64_t count;
	double time, exposed;
};

/* A collective that some of its ranks have finished. */
struct open_collective {
	struct round round;
	uint32_t ranks_done;
	time_ps last_start, last_end;
};

struct job_recorder {
	const struct workload *workload;
	struct results *results;
	bool unshaped;
	GArray *steps;
	GPtrArray *tallies;
	struct operation_tally ***tally_of; /* by operation, then by size */
	GHashTable *open_collectives;
	struct job_series series;
};

static guint hash_tally(const void *key)
{
	const struct operations_row *row = &((const struct operation_tally *)key)->row;

	return g_str_hash(row->process_group) ^ g_int64_hash(&row->data_size);
}

/* By group, then by kind and size. */
static int compare_tallies(const struct operation_tally *a, const struct operation_tally *b)
{
	const struct operations_row *left = &a->row, *right = &b->row;

	return strcmp(left->process_group, right->process_group) ?:
	       strcmp(left->collective, right->collective) ?:
	       (left->ranks > right->ranks) - (left->ranks < right->ranks) ?:
	       (left->data_size > right->data_size) - (left->data_size < right->data_size);
}

static gboolean same_tally(const void *a, const void *b)
{
	return compare_tallies(a, b) == 0;
}

static int sort_tallies(const void *a, const void *b)
{
	return compare_tallies(*(struct operation_tally *const *)a,
	                       *(struct operation_tally *const *)b);
}

static struct operation_tally empty_tally(const struct workload *workload,
                                          const struct operation *operation, uint64_t size)
{
	const struct communicator *communicator = communicator_of(workload, operation);
	const struct algorithm *algorithm = algorithm_get(operation->algorithm);
	bool sends = operation->algorithm == POINT_TO_POINT;

	return (struct operation_tally){
		{sends ? "send" : collective_name(algorithm->collective), communicator->name,
	         communicator->member_count, .data_size = (int64_t)size},
		.bus_factor = sends ? 1 : algorithm->bus_factor(communicator->member_count),
	};
}

static void add_tallies(struct job_recorder *recorder)
{
	const struct workload *workload = recorder->workload;
	g_autoptr(GHashTable) known = g_hash_table_new(hash_tally, same_tally);

	for (uint32_t i = JOB_STEP + 1; i < workload->operation_count; i++) {
		const struct operation *operation = &workload->operations[i];

		recorder->tally_of[i] = g_new(struct operation_tally *, operation->size_count);
		for (uint32_t size = 0; size < operation->size_count; size++) {
			struct operation_tally key =
				empty_tally(workload, operation, operation->sizes[size]);
			struct operation_tally *tally = g_hash_table_lookup(known, &key);

			if (!tally) {
				g_hash_table_add(known, tally = g_memdup2(&key, sizeof(key)));
				g_ptr_array_add(recorder->tallies, tally);
			}
			recorder->tally_of[i][size] = tally;
		}
	}
	g_ptr_array_sort(recorder->tallies, sort_tallies);
}

struct job_recorder *job_recorder_new(const struct workload *workload, struct results *results,
                                      bool unshaped)
{
	struct job_recorder *recorder = g_new0(struct job_recorder, 1);

	recorder->workload = workload;
	recorder->results = results;
	recorder->unshaped = unshaped;
	recorder->steps = g_array_new(false, true, sizeof(struct step_tally));
	recorder->tallies = g_ptr_array_new_with_free_func(g_free);
	recorder->tally_of = g_new0(struct operation_tally **, workload->operation_count);
	recorder->open_collectives = g_hash_table_new_full(hash_round, same_round, g_free, NULL);
	add_tallies(recorder);
	return recorder;
}

void job_recorder_free(struct job_recorder *recorder)
{
	if (!recorder)
		return;
	for (uint32_t i = 0; i < recorder->workload->operation_count; i++)
		g_free(recorder->tally_of[i]);
	g_free(recorder->tally_of);
	g_array_unref(recorder->steps);
	g_ptr_array_unref(recorder->tallies);
	g_hash_table_unref(recorder->open_collectives);
	g_free(recorder);
}

static struct step_tally *step_at(struct job_recorder *recorder, uint32_t step)
{
	if (step >= recorder->steps->len)
		g_array_set_size(recorder->steps, step + 1);
	return &g_array_index(recorder->steps, struct step_tally, step);
}

static void count_member(struct job_recorder *recorder, struct operation_tally *tally,
                         struct round round, const struct record *record)
{
	struct open_collective *open = g_hash_table_lookup(recorder->open_collectives, &round);

	if (!open) {
		open = g_memdup2(&(struct open_collective){.round = round}, sizeof(*open));
		g_hash_table_add(recorder->open_collectives, open);
	}
	open->last_start = time_max(open->last_start, record->job_node.start);
	open->last_end = time_max(open->last_end, record->time);
	if (++open->ranks_done < tally->row.ranks)
		return;
	tally->count++;
	tally->time += (double)(open->last_end - open->last_start);
	g_hash_table_remove(recorder->open_collectives, open);
}

static void count_node(struct job_recorder *recorder, const struct record *record)
{
	const struct job_node_record *done = &record->job_node;
	const struct bound_job *job = recorder->workload->job;
	const struct job_node *node = &job_graph_of(job->job, done->rank)->nodes[done->node];

	if (!job_node_communicates(node))
		return;

	const struct bound_call *call = &job->calls[done->rank][node->call];
	struct operation_tally *tally = recorder->tally_of[call->operation][call->size_index];

	tally->exposed += done->exposed;
	if (node->kind == JOB_COLLECTIVE) {
		count_member(recorder, tally,
		             (struct round){call->operation, done->step, 0, node->sequence},
		             record);
	} else if (node->kind == JOB_SEND) {
		tally->count++;
		tally->time += (double)(record->time - done->start);
	}
}

void job_recorder_put(struct job_recorder *recorder, const struct record *record, time_ps origin)
{
	if (record->kind == RECORD_JOB_NODE) {
		count_node(recorder, record);
	} else if (record->kind == RECORD_JOB_SPAN) {
		step_at(recorder, record->job_span.step)->rank_time[record->job_span.activity] +=
			(double)(record->time - record->job_span.start);
		job_series_add(&recorder->series, record->job_span.activity,
		               time_max(record->job_span.start, origin) - origin,
		               time_max(record->time, origin) - origin);
	} else if (record->kind == RECORD_TRANSFER) {
		payload_bytes_add(&step_at(recorder, record->transfer.round.epoch)->payload,
		                  &record->transfer);
	}
}

static double mean_rank_ms(const struct job_recorder *recorder, double total)
{
	return total / recorder->workload->rank_count / PS_PER_MS;
}

void job_recorder_step_done(struct job_recorder *recorder, uint32_t step, time_ps duration)
{
	const struct step_tally *tally = step_at(recorder, step);
	const double *time = tally->rank_time;
	double ideal =
		recorder->unshaped ? ABSENT_REAL : (double)recorder->workload->job->ideal_time;
	struct row_sink *rows = results_rows(recorder->results);

	rows->put(rows, steps_table(),
	          &(struct steps_row){
			  .step = step,
			  .job_completion_time = (double)duration / PS_PER_MS,
			  .ideal_time = ideal / PS_PER_MS,
			  .network_cost = ideal > 0 ? 100 * ((double)duration - ideal) / ideal
	                                            : ABSENT_REAL,
			  .comp_time = mean_rank_ms(recorder,
	                                            time[RANK_COMPUTES] + time[RANK_DOES_BOTH]),
			  .comm_time = mean_rank_ms(recorder,
	                                            time[RANK_COMMUNICATES] + time[RANK_DOES_BOTH]),
			  .exposed_time = mean_rank_ms(recorder, time[RANK_COMMUNICATES]),
			  .network_bytes = (int64_t)tally->payload.network,
			  .interconnect_bytes = (int64_t)tally->payload.interconnect,
		  });
}

void job_recorder_totals(struct job_recorder *recorder)
{
	const struct job *job = recorder->workload->job->job;

	if (job->model.parameters)
		results_replace(recorder->results, model_table(), 0, &job->model);
	for (guint i = 0; i < recorder->tallies->len; i++) {
		const struct operation_tally *tally = recorder->tallies->pdata[i];
		struct operations_row row = tally->row;
		double mean = tally->count ? tally->time / (double)tally->count : ABSENT_REAL;

		row.count = (int64_t)tally->count;
		row.completion_time = mean / PS_PER_MS;
		row.bus_bw = mean > 0 ? (double)row.data_size * PS_PER_NS / mean * tally->bus_factor
		                      : ABSENT_REAL;
		row.exposed_time = mean_rank_ms(recorder, tally->exposed);
		results_replace(recorder->results, operations_table(), i, &row);
	}
	results_clear_table(recorder->results, job_series_table()->name);
	job_series_write(&recorder->series, job->rank_count, results_rows(recorder->results));
}
