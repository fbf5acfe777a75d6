/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/compiler.h"
#include "shard/state.h"

/* A poll core that is not held up begins a round within this. */
#define ON_TIME (20 * PS_PER_US)

static struct qp_handle accessed_qp(struct qp_access *access, uint32_t qp)
{
	return CONTAINER_OF(access, struct shard, access)->set->qps[qp];
}

static void post(struct qp_access *access, uint32_t index, struct work *work, time_ps now)
{
	nic_qp_post(accessed_qp(access, index), work, now);
}

static bool expect(struct qp_access *access, uint32_t qp, struct work *work)
{
	return nic_qp_expect(accessed_qp(access, qp), work);
}

static uint32_t mtu(struct qp_access *access, uint32_t qp)
{
	return nic_qp_mtu(accessed_qp(access, qp));
}

static void qp_failed(struct nic_events *events, uint32_t qp, enum qp_failure reason, time_ps now)
{
	struct shard *shard = CONTAINER_OF(events, struct shard, events);
	struct record record = {
		.kind = RECORD_QP_FAILED, .time = now, .qp_failed = {qp, reason, NO_INDEX}};

	if (!qp_map_configured_qp(shard->set->qp_map, qp))
		record.qp_failed.step = scheduler_step_of(shard->scheduler, qp);
	shard->records->put(shard->records, &record);
}

struct shard *shard_new(struct shard_set *set, uint32_t index, struct record_sink *records)
{
	const struct plan *plan = set->qp_map->plan;
	struct shard *shard = g_new(struct shard, 1);

	*shard = (struct shard){
		.set = set,
		.index = index,
		.next_sample = set->series_interval ? set->series_interval : TIME_NEVER,
		.next_start = TIME_NEVER,
		.records = records,
		.access = {.post = post, .expect = expect, .mtu = mtu},
		.events = {.qp_failed = qp_failed},

		.ports = g_array_new(false, false, sizeof(struct shard_port)),
		.nics = g_array_new(false, false, sizeof(uint32_t)),
		.ranks = g_array_new(false, false, sizeof(uint32_t)),
		.qps = g_array_new(false, false, sizeof(uint32_t)),
		.raw_flows = raw_flows_new(plan->raw_flows, plan->raw_flow_count),
		.impairments = g_new0(struct impairment_counters, plan->impairment_count),
	};
	return shard;
}

void shard_free(struct shard *shard)
{
	for (guint i = 0; i < shard->ports->len; i++) {
		struct shard_port *port = &g_array_index(shard->ports, struct shard_port, i);

		nic_port_free(port->port);
		if (port->cm)
			cm_agent_free(port->cm);
		g_free(port->sampled);
	}
	if (shard->scheduler)
		scheduler_free(shard->scheduler);
	raw_flows_free(shard->raw_flows);
	g_array_unref(shard->ports);
	g_array_unref(shard->nics);
	g_array_unref(shard->ranks);
	g_array_unref(shard->qps);
	g_free(shard->impairments);
	g_free(shard);
}

struct shard_port *shard_find_port(struct shard *shard, uint32_t port)
{
	for (guint i = 0; i < shard->ports->len; i++)
		if (g_array_index(shard->ports, struct shard_port, i).index == port)
			return &g_array_index(shard->ports, struct shard_port, i);
	return NULL;
}

struct nic_port *shard_port(struct shard *shard, uint32_t port)
{
	const struct shard_port *found = shard_find_port(shard, port);

	return found ? found->port : NULL;
}

struct nic_port *shard_add_port(struct shard *shard, uint32_t port)
{
	const struct shard_set *set = shard->set;
	struct shard_port added = {.index = port, .port = shard_port(shard, port)};

	if (added.port)
		return added.port;
	added.port = nic_port_new(&set->qp_map->plan->ports[port].settings, set->unshaped,
	                          &shard->events);
	added.sampled = set->series_interval ? g_new0(struct port_counters, 1) : NULL;
	raw_flows_listen(shard->raw_flows, added.port, port);
	g_array_append_val(shard->ports, added);
	return added.port;
}

bool shard_has_qp(const struct shard *shard, uint32_t qp)
{
	const struct shard_set *set = shard->set;

	return qp != NO_INDEX &&
	       set->placement->shard_of_nic[qp_map_nic(set->qp_map, qp)] == shard->index;
}

/* A QP with nothing to send leaves no rows. */
static void sample_qp(struct shard *shard, uint32_t qp, time_ps now, time_ps span)
{
	uint64_t *sampled = &shard->set->sampled_bytes[qp];
	uint64_t total = shard->set->qp_states[qp].counters.source.bytes_tx;
	struct record record = {.kind = RECORD_QP_SAMPLE, .time = now, .span = span};

	if (total == *sampled && !nic_qp_status(shard->set->qps[qp]).busy)
		return;

	struct qp_rates rates = nic_qp_sample(shard->set->qps[qp], now);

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

static void sample(struct shard *shard, time_ps now)
{
	time_ps interval = shard->set->series_interval, at = now - now % interval;
	time_ps span = at + interval - shard->next_sample;

	shard->next_sample = at + interval;
	for (guint i = 0; i < shard->qps->len; i++)
		sample_qp(shard, g_array_index(shard->qps, uint32_t, i), at, span);
	for (guint i = 0; i < shard->ports->len; i++)
		sample_port(shard, &g_array_index(shard->ports, struct shard_port, i), at, span);
}

static void note_wall_time(struct shard *shard, time_ps now)
{
	for (guint i = 0; i < shard->ports->len; i++)
		nic_port_set_wall_time(g_array_index(shard->ports, struct shard_port, i).port, now);
	if (shard->next_start > now)
		return;
	if (now - shard->next_start > ON_TIME)
		shard->late_starts += now - shard->next_start;
	shard->next_start = TIME_NEVER;
}

void shard_advance(struct shard *shard, time_ps now)
{
	if (shard->set->wall)
		note_wall_time(shard, now);
	if (shard->next_sample <= now)
		sample(shard, now);
	if (shard_deadline(shard) <= now)
		scheduler_advance(shard->scheduler, now);
}

time_ps shard_deadline(const struct shard *shard)
{
	return shard->scheduler ? scheduler_deadline(shard->scheduler) : TIME_NEVER;
}

void shard_prefetch(const struct shard *shard)
{
	prefetch_bytes(shard->scheduler, CACHE_LINE);
}
