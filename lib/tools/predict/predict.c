/* SPDX-License-Identifier: BSD-3-Clause */
/* The real graphs and scheduler, over QPs that send fluid instead of frames. */

#include "tools/predict/predict.h"

#include "base/compiler.h"
#include "base/memory.h"
#include "coll/algorithm.h"
#include "coll/all_ranks.h"
#include "report/file.h"
#include "tools/predict/omissions.h"
#include "tools/predict/qps.h"

#define PREDICTION_COLUMNS(X)                                                                 \
	X(workload_set, TEXT,                                                                 \
	  "in a mix of collectives, the workload set (tenant) that the operation belongs to") \
	X(process_group, TEXT,                                                                \
	  "in a mix of collectives, the group of ranks that runs the operation")              \
	X(operation, INT, "in a mix of collectives, the operation's number, counting from 0") \
	X(data_size, INT, "bytes: the size of the collective, as nccl-tests counts it")       \
	X(collective, TEXT, "the OTG name of the collective's algorithm")                     \
	X(completion_time, REAL,                                                              \
	  "ms: the predicted time of one collective; in a mix, the mean over its runs")       \
	X(algo_bw, REAL,                                                                      \
	  "GB/s: the algorithm bandwidth, which is `data_size` over `completion_time`")       \
	X(bus_bw, REAL,                                                                       \
	  "GB/s: the bus bandwidth, which is `algo_bw` times nccl-tests' factor for the "     \
	  "collective")                                                                       \
	X(model, TEXT, "the model of how flows share a link: maxmin or ib")

TABLE_DECLARE(prediction, PREDICTION_COLUMNS);
TABLE_DEFINE(prediction, PREDICTION_COLUMNS, "Predicted at flow level: one row for each data size");

struct tally {
	double total_ps;
	uint64_t rounds;
	uint32_t ranks_done; /* in the round that is under way */
};

struct tally_sink {
	struct record_sink sink;
	const struct workload *workload;
	struct tally **tallies; /* by operation and size */
};

/* The ranks of a round begin together, and the last to end is heard of last. */
static void take_record(struct record_sink *sink, const struct record *record)
{
	const struct tally_sink *self = CONTAINER_OF(sink, struct tally_sink, sink);
	const struct round *round = &record->rank_done.round;

	if (record->kind != RECORD_RANK_DONE)
		return;

	struct tally *tally = &self->tallies[round->operation][round->size_index];

	if (++tally->ranks_done <
	    communicator_of(self->workload, &self->workload->operations[round->operation])
	            ->member_count)
		return;
	tally->ranks_done = 0;
	tally->total_ps += (double)(record->time - record->rank_done.start);
	tally->rounds++;
}

static bool run_workload(struct network *network, struct fluid_qps *qps, struct tally **tallies)
{
	struct workload workload = network->plan->workload;
	struct channel_map map = network->qp_map.channel_map;
	struct operation once = workload.operations[0];
	struct tally_sink records = {{.put = take_record}, &workload, tallies};

	/* With nothing else running, every iteration takes the same time. */
	if (!workload.is_mix) {
		once.iterations = 1;
		workload.operations = &once;
	}
	map.workload = &workload;

	struct all_ranks *ranks = all_ranks_new(&map, fluid_qps_access(qps), &records.sink);

	fluid_qps_run(qps, ranks);

	bool finished = all_ranks_finished(ranks);

	all_ranks_free(ranks);
	return finished;
}

static void put_rows(const struct workload *workload, const struct operation *operation,
                     const struct tally *tallies, const char *model, struct row_sink *rows)
{
	const struct algorithm *algorithm = algorithm_get(operation->algorithm);
	const struct communicator *communicator = communicator_of(workload, operation);

	for (uint32_t s = 0; s < operation->size_count; s++) {
		double ps = tallies[s].total_ps / (double)tallies[s].rounds;
		double algo_bw =
			ps > 0 ? (double)operation->sizes[s] * PS_PER_NS / ps : ABSENT_REAL;
		struct prediction_row row = {
			.workload_set = workload->tenants[operation->tenant].name,
			.process_group = communicator->name,
			.operation =
				workload->is_mix ? operation - workload->operations : ABSENT_INT,
			.data_size = (int64_t)operation->sizes[s],
			.collective = algorithm->name,
			.completion_time = ps / PS_PER_MS,
			.algo_bw = algo_bw,
			.bus_bw = algo_bw * algorithm->bus_factor(communicator->member_count),
			.model = model,
		};

		rows->put(rows, prediction_table(), &row);
	}
}

/* Measured, with paths of two hops. */
#define BYTES_PER_QP 450
#define BYTES_PER_CONNECTION 600

static bool fits_memory(const struct qp_map *map, GError **error)
{
	return memory_check("the prediction",
	                    (uint64_t)map->qp_count * BYTES_PER_QP +
	                            (uint64_t)map->channel_map.connection_count *
	                                    BYTES_PER_CONNECTION,
	                    error);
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

	bool finished = run_workload(network, qps, (struct tally **)tallies->pdata);

	fluid_qps_free(qps);
	if (finished)
		return g_steal_pointer(&tallies);
	input_error(error, "workload: the collectives would take more than the limit of %d days",
	            FLUID_HORIZON_DAYS);
	return NULL;
}

bool prediction_commit(struct network *network, json_t *config, const struct testbed *testbed,
                       struct results *results, GError **error)
{
	struct facts *facts = results_facts(results);

	warn_of_omissions(network, testbed->document, config);
	facts_set_run(facts, network->qp_map.seed, "predicted");
	facts_set_config(facts, network->plan->config);
	if (testbed->document)
		facts_set_testbed(facts, testbed->document);
	facts_set_status(facts, OUTCOME_SUCCESS, NULL);
	facts_set_warnings(facts, network->warnings);
	return results_commit(results, error);
}

struct results *predict_plan(const struct plan *plan, json_t *config, const struct testbed *testbed,
                             uint64_t seed, const struct predict_model *model, const char *out,
                             bool overwrite, GError **error)
{
	const struct workload *workload = &plan->workload;

	if (!workload->operation_count) {
		input_error(error, "the config has no collective to predict");
		return NULL;
	}
	if (out && !file_may_create(out, overwrite, error))
		return NULL;

	struct network *network = network_new(plan, testbed, seed, error);
	g_autoptr(GPtrArray) tallies = network && fits_memory(&network->qp_map, error)
	                                       ? predict_workload(network, model, error)
	                                       : NULL;
	struct results *results = tallies ? results_create(out, overwrite, error) : NULL;

	if (results) {
		for (uint32_t j = 0; j < workload->operation_count; j++)
			put_rows(workload, &workload->operations[j], tallies->pdata[j], model->name,
			         results_rows(results));
		if (!prediction_commit(network, config, testbed, results, error))
			g_clear_pointer(&results, results_close);
	}
	g_clear_pointer(&network, network_free);
	return results;
}
