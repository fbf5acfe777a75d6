/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/series.h"

#include <math.h>

#include "shard/listed_flows.h"

static struct sampled_qp sampled_qp_of(const struct compact_counters *counters)
{
	struct qp_source_counters total = compact_counters_read(counters).source;

	return (struct sampled_qp){total.bytes_tx, total.rtt.count, total.rtt.sum_ns};
}

void shard_forget_sampled(struct shard_set *set, uint32_t qp)
{
	if (!set->sampled)
		return;

	struct sampled_qp total = sampled_qp_of(&set->qp_states[qp].counters);

	set->sampled[qp].bytes_tx -= total.bytes_tx;
	set->sampled[qp].rtt_count -= total.rtt_count;
	set->sampled[qp].rtt_sum_ns -= total.rtt_sum_ns;
}

struct sampling {
	struct record_sink *records;
	time_ps at, span;
};

/* A QP with nothing to send leaves no rows. */
static void sample_qp(const struct sampling *sampling, uint32_t qp, struct qp_handle handle,
                      const struct compact_counters *counters, struct sampled_qp *sampled)
{
	struct record record = {
		.kind = RECORD_QP_SAMPLE, .time = sampling->at, .span = sampling->span};
	struct sampled_qp total = sampled_qp_of(counters);
	bool is_open = nic_qp_is_open(handle);
	uint64_t rtts = total.rtt_count - sampled->rtt_count;

	if (total.bytes_tx == sampled->bytes_tx && !(is_open && nic_qp_status(handle).busy)) {
		if (rtts)
			*sampled = total;
		return;
	}
	record.qp_sample.qp = qp;
	record.qp_sample.cc = is_open ? nic_qp_sample(handle, sampling->at) : cc_sample_absent();
	record.qp_sample.bytes_tx = total.bytes_tx - sampled->bytes_tx;
	record.qp_sample.rtt_ns =
		rtts ? (double)(total.rtt_sum_ns - sampled->rtt_sum_ns) / (double)rtts : NAN;
	*sampled = total;
	sampling->records->put(sampling->records, &record);
}

static void sample_flow_qp(struct flow_qp *qp, void *sampling)
{
	sample_qp(sampling, qp->index, qp->handle, &qp->counters, &qp->sampled);
}

static void sample_port(struct shard *shard, struct shard_port *port, time_ps now, time_ps span)
{
	struct record record = {.kind = RECORD_PORT_SAMPLE, .time = now, .span = span};
	struct port_counters total;

	nic_port_read_counters(port->port, now, &total);
	record.port_sample.port = port->index;
	record.port_sample.bytes_tx = total.bytes_tx - port->sampled->bytes_tx;
	record.port_sample.bytes_rx = total.bytes_rx - port->sampled->bytes_rx;
	for (unsigned i = 0; i < PRIORITIES; i++) {
		time_ps before = port->sampled->priority[i].paused;

		record.port_sample.paused =
			time_max(record.port_sample.paused,
		                 time_max(total.priority[i].paused, before) - before);
	}
	*port->sampled = total;
	shard->records->put(shard->records, &record);
}

void shard_sample(struct shard *shard, time_ps now)
{
	if (now < shard->next_sample)
		return;

	time_ps interval = shard->set->setup.series_interval, at = now - now % interval;
	time_ps span = at + interval - shard->next_sample;
	struct sampling sampling = {shard->records, at, span};
	struct shard_set *set = shard->set;

	shard->next_sample = at + interval;
	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i);

		sample_qp(&sampling, qp, set->qps[qp], &set->qp_states[qp].counters,
		          &set->sampled[qp]);
	}
	if (shard->listed_flows)
		flow_qps_visit(listed_flows_qps(shard->listed_flows), sample_flow_qp, &sampling);
	for (guint i = 0; i < shard->ports->len; i++)
		sample_port(shard, shard_port_at(shard, i), at, span);
}
