/* SPDX-License-Identifier: BSD-3-Clause */
/* The real scheduler and conductor, over QPs that send fluid instead of frames. */

#include "tools/predict/predict.h"

#include "base/compiler.h"
#include "coll/algorithm.h"
#include "coll/conductor.h"
#include "report/file.h"
#include "tools/predict/qps.h"

#define PREDICTION_COLUMNS(X)                                                 \
	X(workload_set, TEXT, "the tenant, in a mix")                         \
	X(process_group, TEXT, "in a mix")                                    \
	X(operation, INT, "the operation's place in a mix, from 0")           \
	X(data_size, INT, "bytes")                                            \
	X(collective, TEXT, "the algorithm's OTG name")                       \
	X(completion_time, REAL, "ms for one collective; in a mix, the mean") \
	X(algo_bw, REAL, "GB/s: data_size / completion_time")                 \
	X(bus_bw, REAL, "GB/s: algo_bw times the algorithm's bus factor")     \
	X(model, TEXT, "maxmin or ib")

TABLE_DECLARE(prediction, PREDICTION_COLUMNS);
TABLE_DEFINE(prediction, PREDICTION_COLUMNS, "Predicted at flow level: one row for each data size");

struct tally {
	double total_ps;
	uint64_t rounds;
};

struct rehearsal {
	struct conductor_events events;
	struct record_sink records;
	struct scheduler *scheduler;
	struct conductor *conductor;
	struct tally **tallies; /* by operation and size */
};

static time_ps start_round(struct conductor_events *events, const struct round *round,
                           time_ps earliest)
{
	scheduler_start(CONTAINER_OF(events, struct rehearsal, events)->scheduler, round, earliest);
	return earliest;
}

static void round_done(struct conductor_events *events, const struct round *round, time_ps start,
                       time_ps end, bool last_of_size)
{
	struct rehearsal *rehearsal = CONTAINER_OF(events, struct rehearsal, events);
	struct tally *tally = &rehearsal->tallies[round->operation][round->size_index];

	(void)last_of_size;
	tally->total_ps += (double)(end - start);
	tally->rounds++;
}

static void tenant_done(struct conductor_events *events, uint32_t tenant, time_ps end)
{
	(void)events, (void)tenant, (void)end;
}

static void take_record(struct record_sink *sink, const struct record *record)
{
	if (record->kind == RECORD_RANK_DONE)
		conductor_rank_done(CONTAINER_OF(sink, struct rehearsal, records)->conductor,
		                    record);
}

static bool rehearse(struct network *network, struct fluid_qps *qps, struct tally **tallies)
{
	struct workload workload = network->plan->workload;
	struct operation once = workload.operations[0];
	g_autofree uint32_t *ranks = g_new(uint32_t, workload.rank_count);
	struct rehearsal rehearsal = {
		{start_round, round_done, tenant_done}, {take_record}, .tallies = tallies};

	/* With nothing else running, every iteration takes the same time. */
	if (!workload.is_mix) {
		once.iterations = 1;
		workload.operations = &once;
	}
	for (uint32_t r = 0; r < workload.rank_count; r++)
		ranks[r] = r;
	rehearsal.scheduler =
		scheduler_new(&workload, &network->qp_map.channel_map, ranks, workload.rank_count,
	                      fluid_qps_access(qps), &rehearsal.records);
	rehearsal.conductor = conductor_new(&workload, &rehearsal.events, 0);
	fluid_qps_run(qps, rehearsal.scheduler);

	bool finished = conductor_finished(rehearsal.conductor);

	conductor_free(rehearsal.conductor);
	scheduler_free(rehearsal.scheduler);
	return finished;
}

static void put_rows(const struct workload *workload, const struct operation *operation,
                     const struct tally *tallies, const char *model, struct row_sink *rows)
{
	const struct algorithm *algorithm = algorithm_get(operation->algorithm);

	for (uint32_t s = 0; s < operation->size_count; s++) {
		double ps = tallies[s].total_ps / (double)tallies[s].rounds;
		double algo_bw =
			ps > 0 ? (double)operation->sizes[s] * PS_PER_NS / ps : ABSENT_REAL;
		struct prediction_row row = {
			.workload_set = workload->tenants[operation->tenant].name,
			.process_group = operation->process_group,
			.operation =
				workload->is_mix ? operation - workload->operations : ABSENT_INT,
			.data_size = (int64_t)operation->sizes[s],
			.collective = algorithm->name,
			.completion_time = ps / PS_PER_MS,
			.algo_bw = algo_bw,
			.bus_bw = algo_bw * algorithm->bus_factor(operation->member_count),
			.model = model,
		};

		rows->put(rows, prediction_table(), &row);
	}
}

/* For each operation, a tally of each size. */
static GPtrArray *predict_workload(struct network *network, const struct predict_model *model,
                                   GError **error)
{
	const struct workload *workload = &network->plan->workload;
	struct fluid_qps *qps = fluid_qps_new(network, model->penalties, error);
	g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func(g_free);

	if (!qps)
		return NULL;
	for (uint32_t j = 0; j < workload->operation_count; j++)
		g_ptr_array_add(tallies, g_new0(struct tally, workload->operations[j].size_count));

	bool finished = rehearse(network, qps, (struct tally **)tallies->pdata);

	fluid_qps_free(qps);
	if (finished)
		return g_steal_pointer(&tallies);
	input_error(error, "workload: it would take more than the limit of %d days",
	            FLUID_HORIZON_DAYS);
	return NULL;
}

static void warn_of_omissions(struct network *network)
{
	const struct plan *plan = network->plan;
	const struct fabric_settings *fabric = network->settings;

	if (plan->raw_flow_count || plan->roce_flow_count)
		network_warn(network, "the prediction leaves out flows and background traffic");
	if (plan->impairment_count || fabric->loss > 0 || fabric->faults->len)
		network_warn(network, "the prediction leaves out impairments, loss and faults");
	if (fabric->balance == BALANCE_FLOWLET)
		network_warn(network, "the prediction keeps each QP on its ECMP path: no flowlets");
}

static void put_facts(const struct network *network, const struct testbed *testbed,
                      struct results *results)
{
	struct facts *facts = results_facts(results);

	facts_set_run(facts, network->qp_map.seed, "predicted");
	facts_set_config(facts, network->plan->config);
	if (testbed->document)
		facts_set_testbed(facts, testbed->document);
	facts_set_status(facts, OUTCOME_SUCCESS, NULL);
	facts_set_warnings(facts, network->warnings);
}

struct results *predict_plan(const struct plan *plan, const struct testbed *testbed, uint64_t seed,
                             const struct predict_model *model, const char *out, bool overwrite,
                             GError **error)
{
	const struct workload *workload = &plan->workload;

	if (!workload->operation_count) {
		input_error(error, "the config has no collective to predict");
		return NULL;
	}
	if (out && !file_may_create(out, overwrite, error))
		return NULL;

	struct network *network = network_new(plan, testbed, seed, error);
	g_autoptr(GPtrArray) tallies = network ? predict_workload(network, model, error) : NULL;
	struct results *results = tallies ? results_create(out, overwrite, error) : NULL;

	if (results) {
		warn_of_omissions(network);
		put_facts(network, testbed, results);
		for (uint32_t j = 0; j < workload->operation_count; j++)
			put_rows(workload, &workload->operations[j], tallies->pdata[j], model->name,
			         results_rows(results));
		if (!results_commit(results, error))
			g_clear_pointer(&results, results_close);
	}
	g_clear_pointer(&network, network_free);
	return results;
}
