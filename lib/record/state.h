/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Shared by the recorder's files. */

#include "coll/algorithm.h"
#include "coll/protocols.h"
#include "metrics/nic_tables.h"
#include "record/flow_times.h"
#include "record/job.h"
#include "record/options.h"
#include "record/paths.h"
#include "record/rounds.h"
#include "report/results.h"
#include "shard/snapshot.h"

struct protocol_tally {
	uint64_t uses, min_bytes, max_bytes;
	uint64_t interconnect_bytes;
	GArray *nic_bytes; /* of uint64_t, by the NIC's place among its rank's */
	GArray *qp_bytes;  /* likewise, by the QP's place among its connection's */
};

struct recorder {
	const struct qp_map *qp_map;
	const struct plan *plan;
	struct results *results;
	struct row_sink *rows;
	struct recorder_options options;
	time_ps origin;

	struct operation_recorder *operations;
	struct job_recorder *job;    /* or NULL */
	struct flow_recorder *flows; /* of a flow list, or NULL */
	struct path_recorder *paths; /* or NULL */
	struct open_rounds rounds;
	uint64_t epoch_rows;
	time_ps round_time, late_time; /* summed over the finished rounds */
	time_ps last_round_end;        /* or 0 */
	struct usage_meter *meter;
	GArray *earlier_usage; /* of struct usage: the sizes whose counters have been cleared */
	struct protocol_tally protocols[PROTOCOL_COUNT];

	struct qp_counters
		*port_cleared; /* what each port's QPs had counted when they were cleared */
};

static inline double ms_of(time_ps time)
{
	return (double)time / PS_PER_MS;
}

static inline double recorder_ms(const struct recorder *recorder, time_ps time)
{
	return (double)(int64_t)(time - recorder->origin) / PS_PER_MS;
}

/* Or in a job, which has many operations too. */
static inline int64_t in_mix(const struct recorder *recorder, uint64_t value)
{
	return recorder->plan->workload.is_mix || recorder->job ? (int64_t)value : ABSENT_INT;
}

/* Fill in the OPERATION_COLUMNS of any table's row. */
#define SET_OPERATION_COLUMNS(row, recorder, round)                                              \
	do {                                                                                     \
		const struct workload *workload_ = &(recorder)->plan->workload;                  \
		const struct operation *operation_ = &workload_->operations[(round)->operation]; \
		(row).workload_set = workload_->tenants[operation_->tenant].name;                \
		(row).process_group = communicator_of(workload_, operation_)->name;              \
		(row).operation = in_mix(recorder, (round)->operation);                          \
		(row).data_size = (int64_t)operation_->sizes[(round)->size_index];               \
		(row).collective = algorithm_get(operation_->algorithm)->name;                   \
	} while (0)

#define SET_ROUND_COLUMNS(row, recorder, round)                 \
	do {                                                    \
		SET_OPERATION_COLUMNS(row, recorder, round);    \
		(row).epoch = in_mix(recorder, (round)->epoch); \
		(row).iteration = (round)->iteration;           \
	} while (0)

#define SET_DELAY_COLUMNS(row, stats)                                                     \
	do {                                                                              \
		if ((stats)->count) {                                                     \
			(row).min_latency_ns = llround((double)(stats)->min / PS_PER_NS); \
			(row).avg_latency_ns = delay_mean_ns(stats);                      \
			(row).max_latency_ns = llround((double)(stats)->max / PS_PER_NS); \
		}                                                                         \
	} while (0)

static inline int64_t delay_mean_ns(const struct delay_stats *stats)
{
	return stats->count ? (int64_t)((stats->sum_ns + stats->count / 2) / stats->count)
	                    : ABSENT_INT;
}

/* raw_flows.c */
void recorder_write_raw_flows(struct recorder *recorder, const struct snapshot *snapshot);

/* transfers.c */
void recorder_transfers_init(struct recorder *recorder);
void recorder_transfers_clear(struct recorder *recorder);
void recorder_transfer(struct recorder *recorder, const struct record *record);
void recorder_flow(struct recorder *recorder, const struct record *record);
void recorder_write_protocols(struct recorder *recorder);

/* qps.c */

/* Grows whenever any of the counters does. */
uint64_t qp_counters_checksum(const struct qp_counters *counters);

/* The `qpairs` and `paths` of the size that the round belongs to. */
void recorder_write_operation_qps(struct recorder *recorder, const struct round *round,
                                  const struct snapshot *snapshot);

/* The `qpairs`, `paths` and `roce_flows` of the QPs that the config spells out. */
void recorder_write_plan_qps(struct recorder *recorder, const struct snapshot *snapshot);
void recorder_qp_sample(struct recorder *recorder, const struct record *record);

/* ports.c: `ports` and their `drops`. */
void recorder_write_ports(struct recorder *recorder, const struct snapshot *snapshot);
void recorder_port_sample(struct recorder *recorder, const struct record *record);

static inline double sample_gbps(const struct record *sample, uint64_t bytes)
{
	return 8.0 * (double)bytes * PS_PER_NS / (double)sample->span;
}
