/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/operations.h"

#include "record/ideal.h"
#include "record/qp_totals.h"
#include "record/state.h"

/* Poll cores that are not held up begin a round within this of one another. */
#define ON_TIME (20 * PS_PER_US)

/* Finished rounds of one size, and the signs of congestion meanwhile. */
struct tally {
	uint64_t iterations, epochs;
	time_ps first_start, last_end, busy, late, quickest, slowest;
	struct payload_bytes payload;
	uint64_t pauses, ecn_ce_rx, frames_retx;
};

struct operation_recorder {
	const struct operation *operation;
	const struct communicator *communicator;
	GArray *ports;
	double ideal_gbytes; /* NaN if unshaped */
	uint64_t first_summary_key, epoch_key;

	struct round current; /* its epoch and size */
	enum {
		SIZE_UNBEGUN,
		SIZE_OPEN,
		SIZE_CLOSED,
	} state;
	struct tally earlier, epoch; /* of this size: its earlier epochs, and this one */
	uint64_t pauses_before;
	uint64_t written; /* the checksum of the counters that its rows show */
};

void recorder_operations_init(struct recorder *recorder)
{
	const struct workload *workload = &recorder->plan->workload;
	g_autofree struct operation_ports *ports = operation_ports_find(recorder->plan);
	uint64_t key = 0;

	recorder->operations = g_new(struct operation_recorder, workload->operation_count);
	for (uint32_t i = 0; i < workload->operation_count; i++) {
		const struct operation *operation = &workload->operations[i];

		recorder->operations[i] = (struct operation_recorder){
			.operation = operation,
			.communicator = communicator_of(workload, operation),
			.ports = ports[i].ports,
			.ideal_gbytes =
				recorder->options.unshaped ? ABSENT_REAL : ports[i].ideal_gbytes,
			.first_summary_key = key,
			.current.operation = i,
		};
		key += operation->size_count;
	}
}

void recorder_operations_clear(struct recorder *recorder)
{
	for (uint32_t i = 0; i < recorder->plan->workload.operation_count; i++)
		g_array_unref(recorder->operations[i].ports);
	g_free(recorder->operations);
}

static uint64_t pauses_of(const struct operation_recorder *operation,
                          const struct snapshot *snapshot)
{
	uint64_t pauses = 0;

	for (guint i = 0; i < operation->ports->len; i++)
		pauses += snapshot->ports[g_array_index(operation->ports, uint32_t, i)]
		                  .pause_frames_rx;
	return pauses;
}

struct bandwidth {
	double ms, algo, bus, ideal;
};

static struct bandwidth bandwidth_at(const struct operation_recorder *operation,
                                     const struct round *round, double ps)
{
	struct bandwidth at = {ps / PS_PER_MS, ABSENT_REAL, ABSENT_REAL, ABSENT_REAL};

	if (ps > 0) {
		at.algo = (double)operation->operation->sizes[round->size_index] * PS_PER_NS / ps;
		at.bus = at.algo * algorithm_get(operation->operation->algorithm)
		                           ->bus_factor(operation->communicator->member_count);
		at.ideal = 100 * at.bus / operation->ideal_gbytes;
	}
	return at;
}

static void tally_add(struct tally *sum, const struct tally *tally)
{
	if (tally->iterations) {
		if (!sum->iterations) {
			sum->first_start = tally->first_start;
			sum->quickest = tally->quickest;
		}
		sum->last_end = tally->last_end;
		sum->quickest = time_min(sum->quickest, tally->quickest);
		sum->slowest = time_max(sum->slowest, tally->slowest);
	}
	sum->iterations += tally->iterations;
	sum->epochs += tally->epochs;
	sum->busy += tally->busy;
	sum->late += tally->late;
	sum->payload.network += tally->payload.network;
	sum->payload.interconnect += tally->payload.interconnect;
	sum->pauses += tally->pauses;
	sum->ecn_ce_rx += tally->ecn_ce_rx;
	sum->frames_retx += tally->frames_retx;
}

static int by_time(const void *a, const void *b)
{
	time_ps first = *(const time_ps *)a, second = *(const time_ps *)b;

	return (first > second) - (first < second);
}

/* The least time that this many in 10,000 flows do not exceed. */
static double percentile_ms(const GArray *sorted, uint64_t per_myriad)
{
	uint64_t rank = (sorted->len * per_myriad + 9999) / 10000;

	return sorted->len ? ms_of(g_array_index(sorted, time_ps, MAX(rank, 1) - 1)) : ABSENT_REAL;
}

static void open_size(struct operation_recorder *operation, const struct snapshot *snapshot)
{
	operation->state = SIZE_OPEN;
	operation->epoch = (struct tally){0};
	operation->pauses_before = pauses_of(operation, snapshot);
}

void recorder_epoch_begun(struct recorder *recorder, uint32_t index,
                          const struct snapshot *snapshot)
{
	struct operation_recorder *operation = &recorder->operations[index];

	if (operation->state == SIZE_CLOSED) {
		operation->current.epoch++;
		tally_add(&operation->earlier, &operation->epoch);
	}
	open_size(operation, snapshot);
}

bool recorder_size_is_open(const struct recorder *recorder, uint32_t operation)
{
	return recorder->operations[operation].state == SIZE_OPEN;
}

static void write_iteration(struct recorder *recorder, const struct open_round *open, time_ps end)
{
	const struct round *round = &open->round;
	time_ps start = open->first_start;
	struct bandwidth at =
		bandwidth_at(&recorder->operations[round->operation], round, (double)(end - start));
	struct iteration_row row = iteration_row_absent();

	SET_ROUND_COLUMNS(row, recorder, round);
	row.collective_start_time_ms = recorder_ms(recorder, start);
	row.collective_end_time_ms = recorder_ms(recorder, end);
	row.collective_completion_time_ms = at.ms;
	row.algo_bw = at.algo;
	row.bus_bw = at.bus;
	row.ideal = at.ideal;
	g_array_sort(open->flow_times, by_time);
	row.min_fct = percentile_ms(open->flow_times, 0);
	row.p50_fct = percentile_ms(open->flow_times, 5000);
	row.p95_fct = percentile_ms(open->flow_times, 9500);
	row.p99_fct = percentile_ms(open->flow_times, 9900);
	row.p99_99_fct = percentile_ms(open->flow_times, 9999);
	row.max_fct = percentile_ms(open->flow_times, 10000);
	recorder->rows->put(recorder->rows, iteration_table(), &row);
}

void recorder_round_done(struct recorder *recorder, const struct round *round, time_ps end)
{
	struct open_round *open = open_round_get(&recorder->rounds, round);
	time_ps took = end - open->first_start, spread = open->last_start - open->first_start;
	time_ps late = spread > ON_TIME ? spread : 0;

	if (recorder->job)
		job_recorder_step_done(recorder->job, round->iteration, took);
	else
		write_iteration(recorder, open, end);
	tally_add(&recorder->operations[round->operation].epoch,
	          &(struct tally){.iterations = 1,
	                          .first_start = open->first_start,
	                          .last_end = end,
	                          .busy = took,
	                          .late = late,
	                          .quickest = took,
	                          .slowest = took,
	                          .payload = open->payload});
	recorder->round_time += took;
	recorder->late_time += late;
	recorder->last_round_end = time_max(recorder->last_round_end, end);
	open_round_forget(&recorder->rounds, open);
}

double recorder_late_share(const struct recorder *recorder)
{
	return recorder->late_time ? (double)recorder->late_time / (double)recorder->round_time : 0;
}

#define SET_SIGNAL_COLUMNS(row, tally)                                                   \
	do {                                                                             \
		double span_ = (double)((tally)->last_end - (tally)->first_start);       \
		(row).iterations = (int64_t)(tally)->iterations;                         \
		(row).pfc_rx = (int64_t)(tally)->pauses;                                 \
		(row).ecn_ce_rx = (int64_t)(tally)->ecn_ce_rx;                           \
		(row).frames_retx = (int64_t)(tally)->frames_retx;                       \
		(row).total_time = span_ / PS_PER_S;                                     \
		(row).duty_cycle =                                                       \
			span_ > 0 ? 100 * ((double)(tally)->busy / span_) : ABSENT_REAL; \
	} while (0)

static struct bandwidth mean_bandwidth(const struct operation_recorder *operation,
                                       const struct round *round, const struct tally *tally)
{
	return bandwidth_at(operation, round, (double)tally->busy / (double)tally->iterations);
}

static void write_spread(struct recorder *recorder, const struct operation_recorder *operation,
                         const struct round *last)
{
	const struct tally *tally = &operation->epoch;
	struct bandwidth best = bandwidth_at(operation, last, (double)tally->quickest);
	struct bandwidth mean = mean_bandwidth(operation, last, tally);
	struct bandwidth worst = bandwidth_at(operation, last, (double)tally->slowest);
	struct iterations_summary_row row = {
		.epoch = in_mix(recorder, last->epoch),
		.min_cct = best.ms,
		.avg_cct = mean.ms,
		.max_cct = worst.ms,
		.min_algo_bw = worst.algo,
		.avg_algo_bw = mean.algo,
		.max_algo_bw = best.algo,
		.min_bus_bw = worst.bus,
		.avg_bus_bw = mean.bus,
		.max_bus_bw = best.bus,
		.min_ideal = worst.ideal,
		.avg_ideal = mean.ideal,
		.max_ideal = best.ideal,
		.start_ms = recorder_ms(recorder, tally->first_start),
		.end_ms = recorder_ms(recorder, tally->last_end),
	};

	SET_OPERATION_COLUMNS(row, recorder, last);
	SET_SIGNAL_COLUMNS(row, tally);
	results_replace(recorder->results, iterations_summary_table(), operation->epoch_key, &row);
}

static void write_summary(struct recorder *recorder, const struct operation_recorder *operation,
                          const struct tally *tally, const struct qp_counters *counters)
{
	const struct round *last = &operation->current;
	struct bandwidth mean = mean_bandwidth(operation, last, tally);
	struct summary_row row = {
		.ranks = operation->communicator->member_count,
		.epochs = in_mix(recorder, tally->epochs),
		.completion_time = mean.ms,
		.algo_bw = mean.algo,
		.bus_bw = mean.bus,
		.ideal = mean.ideal,
		.total_bytes_tx = (int64_t)counters->source.bytes_tx,
		.total_bytes_rx = (int64_t)counters->destination.bytes_rx,
		.cnp_tx = (int64_t)counters->destination.cnp_tx,
		.cnp_rx = (int64_t)counters->source.cnp_rx,
		.network_bytes = (int64_t)tally->payload.network,
		.interconnect_bytes = (int64_t)tally->payload.interconnect,
	};

	SET_OPERATION_COLUMNS(row, recorder, last);
	SET_SIGNAL_COLUMNS(row, tally);
	SET_MRC_TOTAL_COLUMNS(row, counters, plan_uses_mrc(recorder->plan));
	results_replace(recorder->results, summary_table(),
	                operation->first_summary_key + last->size_index, &row);
}

static struct qp_counters sum_qps(const struct recorder *recorder,
                                  const struct operation_recorder *operation,
                                  const struct snapshot *snapshot)
{
	struct qp_range qps = operation_qps(&recorder->qp_map->channel_map, operation->operation);
	struct qp_counters sum = {0};

	for (uint32_t qp = qps.first; qp < qps.end; qp++)
		qp_counters_add_compact(&sum, &snapshot->qps[qp].counters);
	return sum;
}

/* `counters` is the sum over the operation's QPs, and covers all the epochs of this size. */
static void write_size(struct recorder *recorder, struct operation_recorder *operation,
                       const struct qp_counters *counters, const struct snapshot *snapshot)
{
	struct tally size = operation->earlier;

	operation->written = qp_counters_checksum(counters);
	operation->epoch.ecn_ce_rx = counters->destination.ecn_ce_rx - size.ecn_ce_rx;
	operation->epoch.frames_retx = counters->source.frames_retx - size.frames_retx;
	tally_add(&size, &operation->epoch);
	recorder_write_operation_qps(recorder, &operation->current, snapshot);
	if (recorder->job)
		return;
	if (operation->epoch.iterations)
		write_spread(recorder, operation, &operation->current);
	if (size.iterations)
		write_summary(recorder, operation, &size, counters);
}

struct size_times recorder_size_times(const struct recorder *recorder, uint32_t index)
{
	const struct operation_recorder *operation = &recorder->operations[index];
	struct tally size = operation->earlier;

	tally_add(&size, &operation->epoch);

	double ideal =
		size.busy ? mean_bandwidth(operation, &operation->current, &size).ideal : NAN;

	if (recorder->job && size.busy && !recorder->options.unshaped)
		ideal = 100 * (double)recorder->plan->workload.job->ideal_time *
		        (double)size.iterations / (double)size.busy;
	return (struct size_times){
		.data_size = operation->operation->sizes[operation->current.size_index],
		.elapsed = (double)size.busy,
		.ideal = (double)size.busy * (ideal > 0 ? ideal / 100 : 1),
		.late = (double)size.late,
		.payload = size.payload,
		.ports = operation->ports};
}

/* The ports' totals must not lose what is about to be cleared. */
static void keep_for_ports(struct recorder *recorder, const struct operation_recorder *operation,
                           const struct snapshot *snapshot)
{
	struct qp_range qps = operation_qps(&recorder->qp_map->channel_map, operation->operation);

	for (uint32_t qp = qps.first; qp < qps.end; qp++)
		qp_counters_add_compact(&recorder->port_cleared[qp_map_port(recorder->qp_map, qp)],
		                        &snapshot->qps[qp].counters);
}

void recorder_size_done(struct recorder *recorder, uint32_t index, const struct snapshot *snapshot)
{
	struct operation_recorder *operation = &recorder->operations[index];
	struct qp_counters counters = sum_qps(recorder, operation, snapshot);

	operation->state = SIZE_CLOSED;
	operation->epoch.pauses = pauses_of(operation, snapshot) - operation->pauses_before;
	operation->epoch.epochs = operation->epoch.iterations > 0;
	operation->epoch_key = recorder->epoch_rows++;
	write_size(recorder, operation, &counters, snapshot);
}

void recorder_open_next_size(struct recorder *recorder, uint32_t index,
                             const struct snapshot *snapshot)
{
	struct operation_recorder *operation = &recorder->operations[index];

	keep_for_ports(recorder, operation, snapshot);
	operation->current.size_index++;
	open_size(operation, snapshot);
}

void recorder_refresh_operations(struct recorder *recorder, const struct snapshot *snapshot)
{
	for (uint32_t i = 0; i < recorder->plan->workload.operation_count; i++) {
		struct operation_recorder *operation = &recorder->operations[i];

		if (operation->state != SIZE_CLOSED)
			continue;

		struct qp_counters counters = sum_qps(recorder, operation, snapshot);

		if (qp_counters_checksum(&counters) != operation->written)
			write_size(recorder, operation, &counters, snapshot);
	}
}
