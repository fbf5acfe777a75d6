/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/compiler.h"
#include "engine/station_state.h"

/* A poll core that is not held up begins a round within this. */
#define ON_TIME (20 * PS_PER_US)

static struct nic_qp *accessed_qp(struct qp_access *access, uint32_t qp)
{
	return CONTAINER_OF(access, struct station, access)->crew->qps[qp];
}

static void post(struct qp_access *access, uint32_t index, struct work *work, time_ps now)
{
	struct nic_qp *qp = accessed_qp(access, index);

	qp_post(&qp->qp, work, now);
	nic_qp_update(qp, now);
}

static bool expect(struct qp_access *access, uint32_t qp, struct work *work)
{
	return qp_expect(&accessed_qp(access, qp)->qp, work);
}

static uint32_t mtu(struct qp_access *access, uint32_t qp)
{
	return accessed_qp(access, qp)->qp.stencil.mtu;
}

static void qp_failed(struct nic_events *events, struct nic_qp *qp, time_ps now)
{
	struct station *station = CONTAINER_OF(events, struct station, events);
	struct record record = {.kind = RECORD_QP_FAILED,
	                        .time = now,
	                        .qp_failed = {qp->index, qp->qp.failure, NO_INDEX}};

	if (!layout_configured_qp(station->crew->layout, qp->index))
		record.qp_failed.step = scheduler_step_of(station->scheduler, qp->index);
	station->records->put(station->records, &record);
}

struct station *station_new(struct crew *crew, uint32_t index)
{
	const struct plan *plan = crew->layout->plan;
	struct station *station = g_new(struct station, 1);

	*station = (struct station){
		.crew = crew,
		.index = index,
		.next_sample = crew->series_interval ? crew->series_interval : TIME_NEVER,
		.next_start = TIME_NEVER,
		.records = crew->clock->ops->records(crew->clock, index),
		.access = {.post = post, .expect = expect, .mtu = mtu},
		.events = {.qp_failed = qp_failed},

		.ports = g_array_new(false, false, sizeof(struct station_port)),
		.nics = g_array_new(false, false, sizeof(uint32_t)),
		.ranks = g_array_new(false, false, sizeof(uint32_t)),
		.qps = g_ptr_array_new(),
		.raw_flows = raw_flows_new(plan->raw_flows, plan->raw_flow_count),
		.impairments = g_new0(struct impairment_counters, plan->impairment_count),
	};
	return station;
}

void station_free(struct station *station)
{
	for (guint i = 0; i < station->ports->len; i++) {
		struct station_port *port = &g_array_index(station->ports, struct station_port, i);

		nic_port_free(port->port);
		if (port->cm)
			cm_agent_free(port->cm);
		g_free(port->sampled);
	}
	if (station->scheduler)
		scheduler_free(station->scheduler);
	raw_flows_free(station->raw_flows);
	g_array_unref(station->ports);
	g_array_unref(station->nics);
	g_array_unref(station->ranks);
	g_ptr_array_unref(station->qps);
	g_free(station->impairments);
	g_free(station);
}

struct station_port *station_find_port(struct station *station, uint32_t port)
{
	for (guint i = 0; i < station->ports->len; i++)
		if (g_array_index(station->ports, struct station_port, i).index == port)
			return &g_array_index(station->ports, struct station_port, i);
	return NULL;
}

struct nic_port *station_port(struct station *station, uint32_t port)
{
	const struct station_port *found = station_find_port(station, port);

	return found ? found->port : NULL;
}

struct nic_port *station_add_port(struct station *station, uint32_t port)
{
	const struct crew *crew = station->crew;
	struct station_port added = {.index = port, .port = station_port(station, port)};

	if (added.port)
		return added.port;
	added.port = nic_port_new(&crew->layout->plan->ports[port].settings, crew->unshaped,
	                          &station->events);
	added.sampled = crew->series_interval ? g_new0(struct port_counters, 1) : NULL;
	raw_flows_listen(station->raw_flows, added.port, port);
	g_array_append_val(station->ports, added);
	return added.port;
}

struct nic_qp *station_qp(const struct station *station, uint32_t qp)
{
	const struct crew *crew = station->crew;

	if (qp == NO_INDEX ||
	    crew->clock->placement.station_of_nic[layout_qp_nic(crew->layout, qp)] !=
	            station->index)
		return NULL;
	return crew->qps[qp];
}

/* A QP with nothing to send leaves no rows. */
static void sample_qp(struct station *station, struct nic_qp *qp, time_ps now, time_ps span)
{
	uint64_t *sampled = &station->crew->sampled_bytes[qp->index];
	uint64_t total = qp->qp.counters->source.bytes_tx;
	struct pacer *pacer = &qp->qp.pacer;
	struct record record = {.kind = RECORD_QP_SAMPLE, .time = now, .span = span};

	if (total == *sampled && !qp->qp.requester.head)
		return;
	record.qp_sample.qp = qp->index;
	record.qp_sample.rate_bps = pacer_sample(pacer, now);
	record.qp_sample.target_bps = pacer->cc.target_bps;
	record.qp_sample.alpha = pacer->cc.alpha;
	record.qp_sample.bytes_tx = total - *sampled;
	*sampled = total;
	station->records->put(station->records, &record);
}

static void sample_port(struct station *station, struct station_port *port, time_ps now,
                        time_ps span)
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
	station->records->put(station->records, &record);
}

static void sample(struct station *station, time_ps now)
{
	time_ps interval = station->crew->series_interval, at = now - now % interval;
	time_ps span = at + interval - station->next_sample;

	station->next_sample = at + interval;
	for (guint i = 0; i < station->qps->len; i++)
		sample_qp(station, station->qps->pdata[i], at, span);
	for (guint i = 0; i < station->ports->len; i++)
		sample_port(station, &g_array_index(station->ports, struct station_port, i), at,
		            span);
}

static void note_wall_time(struct station *station, time_ps now)
{
	for (guint i = 0; i < station->ports->len; i++)
		nic_port_set_wall_time(g_array_index(station->ports, struct station_port, i).port,
		                       now);
	if (station->next_start > now)
		return;
	if (now - station->next_start > ON_TIME)
		station->late_starts += now - station->next_start;
	station->next_start = TIME_NEVER;
}

void station_advance(struct station *station, time_ps now)
{
	if (station->crew->wall)
		note_wall_time(station, now);
	if (station->next_sample <= now)
		sample(station, now);
	if (station_deadline(station) <= now)
		scheduler_advance(station->scheduler, now);
}

time_ps station_deadline(const struct station *station)
{
	return station->scheduler ? scheduler_deadline(station->scheduler) : TIME_NEVER;
}

void station_prefetch(const struct station *station)
{
	prefetch_bytes(station->scheduler, CACHE_LINE);
}
