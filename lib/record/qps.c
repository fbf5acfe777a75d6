/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/qp_totals.h"
#include "record/state.h"

/* The columns and the counters have the same names. */
#define SUM_SOURCE(name, type, help) sum += counters->source.name;
#define SUM_DESTINATION(name, type, help) sum += counters->destination.name;
#define SET_SOURCE(name, type, help) row.name = (int64_t)source_->name;
#define SET_DESTINATION(name, type, help) row.name = (int64_t)destination_->name;

#define SET_TIME_COLUMNS(sent, line_rate_bps)                                               \
	do {                                                                                \
		struct qp_line_times line_ = qp_line_times(sent, line_rate_bps);            \
		row.sending_us = line_.sending / PS_PER_US;                                 \
		row.resending_us = line_.resending / PS_PER_US;                             \
		row.port_wait_us = line_.port_wait / PS_PER_US;                             \
		row.paced_us = (double)(sent)->spent[QP_PACED] / PS_PER_US;                 \
		row.rate_limited_us = (double)(sent)->spent[QP_RATE_LIMITED] / PS_PER_US;   \
		row.paused_us = (double)(sent)->spent[QP_PAUSED] / PS_PER_US;               \
		row.window_wait_us = (double)(sent)->spent[QP_AWAITS_WINDOW] / PS_PER_US;   \
		row.ack_wait_us = (double)(sent)->spent[QP_AWAITS_ACK] / PS_PER_US;         \
		row.timeout_wait_us = (double)(sent)->spent[QP_AWAITS_TIMEOUT] / PS_PER_US; \
		row.work_wait_us = (double)(sent)->spent[QP_AWAITS_WORK] / PS_PER_US;       \
	} while (0)

/* Fill in the QP_TRAFFIC_COLUMNS of `row` from two QPs. One that is not rocemu's is NO_INDEX. */
#define SET_TRAFFIC_COLUMNS(from, to)                                            \
	do {                                                                     \
		struct qp_counters from_ = counters_of(snapshot, from),          \
				   to_ = counters_of(snapshot, to);              \
		const struct qp_source_counters *source_ =                       \
			(from) == NO_INDEX ? NULL : &from_.source;               \
		const struct qp_destination_counters *destination_ =             \
			(to) == NO_INDEX ? NULL : &to_.destination;              \
		if (source_) {                                                   \
			QP_SOURCE_COLUMNS(SET_SOURCE)                            \
			SET_DELAY_COLUMNS(row, &source_->latency);               \
			SET_TIME_COLUMNS(source_, line_rate_of(recorder, from)); \
			row.rtt_ns = delay_mean_ns(&source_->rtt);               \
		}                                                                \
		if (destination_) {                                              \
			QP_DESTINATION_COLUMNS(SET_DESTINATION)                  \
			row.reorder_depth = destination_->reorder_depth;         \
		}                                                                \
		if (source_ && plan_uses_mrc(recorder->plan)) {                  \
			MRC_SOURCE_COLUMNS(SET_SOURCE)                           \
		}                                                                \
		if (destination_ && plan_uses_mrc(recorder->plan)) {             \
			MRC_DESTINATION_COLUMNS(SET_DESTINATION)                 \
		}                                                                \
		if (source_ && destination_)                                     \
			row.frames_delta = row.frames_tx - row.frames_rx;        \
	} while (0)

/* One direction of a QP. What an end lacks is absent. */
struct direction {
	const char *qp_name;
	int64_t rank[2], number[2], nic[2]; /* of the source, then the destination */
};

#define SET_QP_NAME_COLUMNS(row, direction)                      \
	do {                                                     \
		(row).qp_name = (direction).qp_name;             \
		(row).source_rank = (direction).rank[0];         \
		(row).destination_rank = (direction).rank[1];    \
		(row).source_qp_id = (direction).number[0];      \
		(row).destination_qp_id = (direction).number[1]; \
		(row).source_nic = (direction).nic[0];           \
		(row).destination_nic = (direction).nic[1];      \
	} while (0)

uint64_t qp_counters_checksum(const struct qp_counters *counters)
{
	uint64_t sum = 0;

	QP_SOURCE_COLUMNS(SUM_SOURCE)
	QP_DESTINATION_COLUMNS(SUM_DESTINATION)
	MRC_SOURCE_COLUMNS(SUM_SOURCE)
	MRC_DESTINATION_COLUMNS(SUM_DESTINATION)
	return sum;
}

/* Of the end that sends, which may be NO_INDEX. Unshaped frames take no time of their own. */
static double line_rate_of(const struct recorder *recorder, uint32_t qp)
{
	if (qp == NO_INDEX || recorder->options.unshaped)
		return INFINITY;
	return recorder->plan->ports[qp_map_port(recorder->qp_map, qp)].settings.line_rate_bps;
}

/* One of the two may be NO_INDEX, for a peer that is not rocemu. */
static struct direction direction_of(const struct recorder *recorder, uint32_t source,
                                     uint32_t destination)
{
	const struct qp_map *qp_map = recorder->qp_map;
	const uint32_t ends[2] = {source, destination};
	const struct plan_qp *spelt =
		qp_map_configured_qp(qp_map, source != NO_INDEX ? source : destination);
	struct direction direction = {.qp_name = spelt ? spelt->name : NULL};

	for (int end = 0; end < 2; end++) {
		uint32_t qp = ends[end];

		direction.rank[end] = direction.number[end] = direction.nic[end] = ABSENT_INT;
		if (qp != NO_INDEX) {
			direction.number[end] = qp_map_number(qp_map, qp);
			direction.nic[end] = qp_map_nic(qp_map, qp);
		} else if (spelt && !spelt->use_cm) {
			direction.number[end] = spelt->settings.remote.number;
		}
		if (!spelt)
			direction.rank[end] = qp_map_rank_id(qp_map, qp);
	}
	return direction;
}

/* `row` comes with its operation and its counters. Keys order the rows by size, then by QP. */
static void write_qpair(struct recorder *recorder, const struct snapshot *snapshot,
                        struct qpairs_row row, uint32_t size_index, uint32_t source,
                        uint32_t destination)
{
	const struct plan *plan = recorder->plan;
	bool inbound = source == NO_INDEX;
	uint32_t ours = inbound ? destination : source;
	struct qp_settings settings = qp_map_settings(recorder->qp_map, ours);
	struct address_text local =
		ip_text(&plan->nics[qp_map_nic(recorder->qp_map, ours)].settings.ip);
	struct address_text remote = ip_text(&settings.remote_ip);
	struct direction direction = direction_of(recorder, source, destination);

	SET_QP_NAME_COLUMNS(row, direction);
	row.source_ip = inbound ? remote.text : local.text;
	row.destination_ip = inbound ? local.text : remote.text;
	if (!inbound) {
		row.source_port = plan->ports[qp_map_port(recorder->qp_map, source)].name;
		row.udp_source_port = settings.udp_source_port;
	}
	if (destination != NO_INDEX)
		row.destination_port = plan->ports[qp_map_port(recorder->qp_map, destination)].name;
	if (recorder->paths && !inbound)
		path_recorder_write(recorder->paths, &snapshot->paths, source, size_index, &row);
	if (recorder->options.skip_qpairs && !qp_map_configured_qp(recorder->qp_map, ours))
		return;
	results_replace(recorder->results, qpairs_table(),
	                ((uint64_t)size_index * recorder->qp_map->qp_count + ours) * 2 + inbound,
	                &row);
}

static struct qp_counters counters_of(const struct snapshot *snapshot, uint32_t qp)
{
	return qp == NO_INDEX ? (struct qp_counters){0} : snapshot_qp_counters(snapshot, qp);
}

static void write_channel(struct recorder *recorder, const struct round *last,
                          const struct snapshot *snapshot, uint32_t first_qp)
{
	const struct channel *channel = &recorder->qp_map->channel_map.channels[first_qp / 2];

	for (uint32_t side = 0; side < 2; side++) {
		uint32_t source = first_qp + side, destination = source ^ 1;
		struct qpairs_row row = qpairs_row_absent();

		if (!channel->sends[side] && !snapshot->qps[source].counters.source.frames_tx)
			continue;
		/* In a job, a QP serves all the operations of its group. */
		if (recorder->job)
			row.process_group =
				recorder->plan->workload.communicators[channel->communicator].name;
		else
			SET_OPERATION_COLUMNS(row, recorder, last);
		SET_TRAFFIC_COLUMNS(source, destination);
		row.carries = channel->is_control ? "credits" : "data";
		write_qpair(recorder, snapshot, row, last->size_index, source, destination);
	}
}

void recorder_write_operation_qps(struct recorder *recorder, const struct round *round,
                                  const struct snapshot *snapshot)
{
	struct qp_range qps = operation_qps(&recorder->qp_map->channel_map,
	                                    &recorder->plan->workload.operations[round->operation]);

	if (recorder->options.skip_qpairs && !recorder->paths)
		return;
	for (uint32_t qp = qps.first; qp < qps.end; qp += 2)
		write_channel(recorder, round, snapshot, qp);
}

static void write_plan_qpair(struct recorder *recorder, const struct snapshot *snapshot,
                             uint32_t source, uint32_t destination)
{
	struct qpairs_row row = qpairs_row_absent();

	SET_TRAFFIC_COLUMNS(source, destination);
	row.carries = "data";
	write_qpair(recorder, snapshot, row, 0, source, destination);
}

static void write_roce_flow(struct recorder *recorder, const struct snapshot *snapshot,
                            uint32_t index)
{
	static const char *const verbs[VERB_COUNT] = {
		[VERB_WRITE] = "write", [VERB_WRITE_IMMEDIATE] = "write_with_immediate",
		[VERB_SEND] = "send",   [VERB_SEND_IMMEDIATE] = "send_with_immediate",
		[VERB_READ] = "read",
	};
	const struct plan_roce_flow *flow = &recorder->plan->roce_flows[index];
	uint32_t qp = qp_map_plan_qp(recorder->qp_map, flow->qp);
	uint32_t peer = qp_map_peer(recorder->qp_map, qp);
	bool reads = flow->verb == VERB_READ;
	struct qp_source_counters posted = snapshot_qp_counters(snapshot, qp).source;
	struct roce_flows_row row = roce_flows_row_absent();

	row.name = flow->name;
	row.qp_name = recorder->plan->qps[flow->qp].name;
	row.port_tx = recorder->plan->ports[qp_map_port(recorder->qp_map, qp)].name;
	row.verb = verbs[flow->verb];
	row.message_size = flow->message_bytes;
	/* A READ's data comes from the peer, but its messages complete here. */
	SET_TRAFFIC_COLUMNS(reads ? peer : qp, reads ? qp : peer);
	row.messages_sent = (int64_t)posted.messages_sent;
	row.messages_failed = (int64_t)posted.messages_failed;
	if (reads) {
		row.messages_received = row.messages_sent;
		row.timeouts = (int64_t)posted.timeouts;
		row.rtt_ns = delay_mean_ns(&posted.rtt);
	}
	results_replace(recorder->results, roce_flows_table(), index, &row);
}

void recorder_write_plan_qps(struct recorder *recorder, const struct snapshot *snapshot)
{
	for (uint32_t i = 0; i < recorder->plan->qp_count; i++) {
		uint32_t qp = qp_map_plan_qp(recorder->qp_map, i);
		uint32_t peer = qp_map_peer(recorder->qp_map, qp);

		write_plan_qpair(recorder, snapshot, qp, peer);
		if (peer == NO_INDEX)
			write_plan_qpair(recorder, snapshot, peer, qp);
	}
	for (uint32_t i = 0; i < recorder->plan->roce_flow_count; i++)
		write_roce_flow(recorder, snapshot, i);
}

static void write_cc_series(struct recorder *recorder, const struct record *record,
                            struct direction direction)
{
	uint32_t port = qp_map_port(recorder->qp_map, record->qp_sample.qp);
	const struct rocemu_cc *algorithm = recorder->plan->ports[port].settings.roce.cc.algorithm;

	for (unsigned i = 0; i < ROCEMU_CC_MAX_SERIES; i++) {
		struct cc_series_row row = {.time_ms = recorder_ms(recorder, record->time),
		                            .series = cc_series_name(algorithm, i),
		                            .value = record->qp_sample.cc.series[i]};

		if (!row.series || !isfinite(row.value))
			continue;
		SET_QP_NAME_COLUMNS(row, direction);
		recorder->rows->put(recorder->rows, cc_series_table(), &row);
	}
}

void recorder_qp_sample(struct recorder *recorder, const struct record *record)
{
	uint32_t qp = record->qp_sample.qp;
	struct direction direction = direction_of(recorder, qp, qp_map_peer(recorder->qp_map, qp));
	struct qp_series_row row = {
		.time_ms = recorder_ms(recorder, record->time),
		.rate_gbps = record->qp_sample.cc.rate_bps / 1e9,
		.target_gbps = record->qp_sample.cc.target_bps / 1e9,
		.alpha = record->qp_sample.cc.alpha,
		.bytes_tx = (int64_t)record->qp_sample.bytes_tx,
		.tx_gbps = sample_gbps(record, record->qp_sample.bytes_tx),
		.window_bytes = record->qp_sample.cc.window_bytes,
		.rtt_ns = isnan(record->qp_sample.rtt_ns) ? ABSENT_INT
	                                                  : llround(record->qp_sample.rtt_ns),
	};

	SET_QP_NAME_COLUMNS(row, direction);
	recorder->rows->put(recorder->rows, qp_series_table(), &row);
	write_cc_series(recorder, record, direction);
}
