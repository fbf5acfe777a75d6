/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/series.h"

#include <math.h>

#include "shard/state.h"

/* A QP with nothing to send leaves no rows. */
static void sample_qp(struct shard *shard, uint32_t qp, time_ps now, time_ps span)
{
	uint64_t *sampled = &shard->set->sampled_bytes[qp];
	uint64_t total = shard->set->qp_states[qp].counters.source.bytes_tx;
	struct record record = {.kind = RECORD_QP_SAMPLE, .time = now, .span = span};
	bool is_open = nic_qp_is_open(shard->set->qps[qp]);

	if (total == *sampled && !(is_open && nic_qp_status(shard->set->qps[qp]).busy))
		return;

	struct qp_rates rates = is_open ? nic_qp_sample(shard->set->qps[qp], now)
	                                : (struct qp_rates){NAN, NAN, NAN};

	record.qp_sample.qp = qp;
	record.qp_sample.rate_bps = rates.rate_bps;
	record.qp_sample.target_bps = rates.target_bps;
	record.qp_sample.alpha = rates.alpha;
	record.qp_sample.bytes_tx = total - *sampled;
	*sampled = total;
	shard->records->put(shard->records, &record);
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

	shard->next_sample = at + interval;
	for (guint i = 0; i < shard->qps->len; i++)
		sample_qp(shard, index_at(shard->qps, i), at, span);
	for (guint i = 0; i < shard->ports->len; i++)
		sample_port(shard, shard_port_at(shard, i), at, span);
}
