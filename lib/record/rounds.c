/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/state.h"

static double payload_share(const struct plan_nic *nic)
{
	struct overhead overhead = nic_overhead(&nic->settings, &rc_transport);

	return overhead_payload_share(&overhead, nic->ib_mtu);
}

/*
 * The bus bandwidth at which the first port fills. Each busy member spreads its traffic evenly over
 * its NICs.
 */
static double ideal_gbytes(const struct plan *plan, const struct operation *operation)
{
	g_autofree bool *busy = g_new(bool, operation->member_count);
	g_autofree double *load = g_new0(double, plan->port_count); /* line bytes for each byte */
	double bytes_per_second = INFINITY;

	operation_busy_members(operation, busy);
	for (uint32_t member = 0; member < operation->member_count; member++) {
		const struct rank *rank = &plan->workload.ranks[operation->members[member]];

		for (uint32_t i = 0; busy[member] && i < rank->nic_count; i++) {
			const struct plan_nic *nic = &plan->nics[rank->nics[i]];

			load[nic->port] += 1 / (payload_share(nic) * rank->nic_count);
		}
	}
	for (uint32_t port = 0; port < plan->port_count; port++)
		if (load[port] > 0)
			bytes_per_second =
				fmin(bytes_per_second,
			             plan->ports[port].settings.line_rate_bps / 8 / load[port]);
	return isfinite(bytes_per_second) ? bytes_per_second / 1e9 : ABSENT_REAL;
}

static GArray *ports_of(const struct plan *plan, const struct operation *operation)
{
	g_autofree bool *listed = g_new0(bool, plan->port_count);
	GArray *ports = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t member = 0; member < operation->member_count; member++) {
		const struct rank *rank = &plan->workload.ranks[operation->members[member]];

		for (uint32_t i = 0; i < rank->nic_count; i++) {
			uint32_t port = plan->nics[rank->nics[i]].port;

			if (!listed[port])
				g_array_append_val(ports, port);
			listed[port] = true;
		}
	}
	return ports;
}

void recorder_operations_init(struct recorder *recorder)
{
	const struct plan *plan = recorder->plan;
	const struct channel_map *channel_map = &recorder->qp_map->channel_map;
	uint64_t key = 0;

	recorder->operations = g_new0(struct operation_recorder, plan->workload.operation_count);
	for (uint32_t i = 0; i < plan->workload.operation_count; i++) {
		const struct operation *operation = &plan->workload.operations[i];

		recorder->operations[i] = (struct operation_recorder){
			.operation = operation,
			.ports = ports_of(plan, operation),
			.ideal_gbytes = recorder->options.unshaped ? ABSENT_REAL
		                                                   : ideal_gbytes(plan, operation),
			.first_summary_key = key,
			.sizes = g_new0(struct tally, operation->size_count),
			.flow_times = g_array_new(false, false, sizeof(time_ps)),
		};
		key += operation->size_count;
	}
	for (uint32_t i = 0; i < channel_map->count; i++) {
		struct operation_recorder *operation =
			&recorder->operations[channel_map->channels[i].operation];

		if (!operation->end_qp)
			operation->first_qp = 2 * i;
		operation->end_qp = 2 * i + 2;
	}
}

void recorder_operations_clear(struct recorder *recorder)
{
	for (uint32_t i = 0; i < recorder->plan->workload.operation_count; i++) {
		g_array_unref(recorder->operations[i].ports);
		g_array_unref(recorder->operations[i].flow_times);
		g_free(recorder->operations[i].sizes);
	}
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

void recorder_size_begun(struct recorder *recorder, const struct round *first,
                         const struct snapshot *snapshot)
{
	struct operation_recorder *operation = &recorder->operations[first->operation];

	operation->pauses_before = pauses_of(operation, snapshot);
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
		                           ->bus_factor(operation->operation->member_count);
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
	sum->payload.network += tally->payload.network;
	sum->payload.interconnect += tally->payload.interconnect;
	sum->pauses += tally->pauses;
	qp_counters_add(&sum->counters, &tally->counters);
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

static void write_iteration(struct recorder *recorder, struct operation_recorder *operation,
                            const struct round *round, time_ps start, time_ps end)
{
	struct bandwidth at = bandwidth_at(operation, round, (double)(end - start));
	struct iteration_row row = iteration_row_absent();

	SET_ROUND_COLUMNS(row, recorder, round);
	row.collective_start_time_ms = recorder_ms(recorder, start);
	row.collective_end_time_ms = recorder_ms(recorder, end);
	row.collective_completion_time_ms = at.ms;
	row.algo_bw = at.algo;
	row.bus_bw = at.bus;
	row.ideal = at.ideal;
	g_array_sort(operation->flow_times, by_time);
	row.min_fct = percentile_ms(operation->flow_times, 0);
	row.p50_fct = percentile_ms(operation->flow_times, 5000);
	row.p95_fct = percentile_ms(operation->flow_times, 9500);
	row.p99_fct = percentile_ms(operation->flow_times, 9900);
	row.p99_99_fct = percentile_ms(operation->flow_times, 9999);
	row.max_fct = percentile_ms(operation->flow_times, 10000);
	recorder->rows->put(recorder->rows, iteration_table(), &row);
}

static void forget_round(struct operation_recorder *operation)
{
	g_array_set_size(operation->flow_times, 0);
	operation->payload = (struct payload_bytes){0};
}

void recorder_round_done(struct recorder *recorder, const struct round *round, time_ps start,
                         time_ps end)
{
	struct operation_recorder *operation = &recorder->operations[round->operation];
	time_ps took = end - start;

	write_iteration(recorder, operation, round, start, end);
	tally_add(&operation->present, &(struct tally){.iterations = 1,
	                                               .first_start = start,
	                                               .last_end = end,
	                                               .busy = took,
	                                               .quickest = took,
	                                               .slowest = took,
	                                               .payload = operation->payload});
	forget_round(operation);
}

#define SET_SIGNAL_COLUMNS(row, tally)                                                   \
	do {                                                                             \
		double span_ = (double)((tally)->last_end - (tally)->first_start);       \
		(row).iterations = (int64_t)(tally)->iterations;                         \
		(row).pfc_rx = (int64_t)(tally)->pauses;                                 \
		(row).ecn_ce_rx = (int64_t)(tally)->counters.destination.ecn_ce_rx;      \
		(row).frames_retx = (int64_t)(tally)->counters.source.frames_retx;       \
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
	const struct tally *tally = &operation->present;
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
	recorder->rows->put(recorder->rows, iterations_summary_table(), &row);
}

static void write_summary(struct recorder *recorder, const struct operation_recorder *operation,
                          const struct round *last)
{
	const struct tally *tally = &operation->sizes[last->size_index];
	struct bandwidth mean = mean_bandwidth(operation, last, tally);
	struct summary_row row = {
		.ranks = operation->operation->member_count,
		.epochs = in_mix(recorder, tally->epochs),
		.completion_time = mean.ms,
		.algo_bw = mean.algo,
		.bus_bw = mean.bus,
		.ideal = mean.ideal,
		.total_bytes_tx = (int64_t)tally->counters.source.bytes_tx,
		.total_bytes_rx = (int64_t)tally->counters.destination.bytes_rx,
		.cnp_tx = (int64_t)tally->counters.destination.cnp_tx,
		.cnp_rx = (int64_t)tally->counters.source.cnp_rx,
		.network_bytes = (int64_t)tally->payload.network,
		.interconnect_bytes = (int64_t)tally->payload.interconnect,
	};

	SET_OPERATION_COLUMNS(row, recorder, last);
	SET_SIGNAL_COLUMNS(row, tally);
	results_replace(recorder->results, summary_table(),
	                operation->first_summary_key + last->size_index, &row);
}

void recorder_size_done(struct recorder *recorder, const struct round *last,
                        const struct snapshot *snapshot)
{
	struct operation_recorder *operation = &recorder->operations[last->operation];
	struct tally *size = &operation->sizes[last->size_index];

	operation->present.pauses = pauses_of(operation, snapshot) - operation->pauses_before;
	operation->present.epochs = operation->present.iterations > 0;
	recorder_write_operation_qps(recorder, last, snapshot, &operation->present.counters);
	tally_add(size, &operation->present);
	if (operation->present.iterations)
		write_spread(recorder, operation, last);
	if (size->iterations)
		write_summary(recorder, operation, last);
	forget_round(operation);
	operation->present = (struct tally){0};
}
