/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/rates.h"

#include "otg/server/flows.h"

#define SAMPLE_PERIOD_US (G_USEC_PER_SEC / 4)

struct sample {
	time_ps time;
	uint64_t frames_tx, bytes_tx, frames_rx, bytes_rx;
};

struct meter {
	struct sample older, newer;
	struct sample before_tx, before_rx; /* the last samples after which the counts moved */
	bool draining;
};

struct rates {
	const struct qp_map *qp_map;
	int64_t sampled_us;
	time_ps sampled_at;
	uint32_t meter_count;
	struct meter meters[]; /* ports, then flows, then the buckets of metric tags */
};

static struct sample sample_roce_flow(const struct qp_map *qp_map, const struct snapshot *now,
                                      uint32_t flow)
{
	struct qp_counters counters = flow_data(qp_map, now, flow).counters;

	return (struct sample){.time = now->time,
	                       .frames_tx = counters.source.frames_tx,
	                       .bytes_tx = counters.source.bytes_tx,
	                       .frames_rx = counters.destination.frames_rx,
	                       .bytes_rx = counters.destination.bytes_rx};
}

static struct sample sample_of(const struct qp_map *qp_map, const struct snapshot *now,
                               uint32_t meter)
{
	const struct plan *plan = qp_map->plan;

	if (meter < plan->port_count) {
		const struct port_counters *port = &now->ports[meter];

		return (struct sample){now->time, port->frames_tx, port->bytes_tx, port->frames_rx,
		                       port->bytes_rx};
	}

	uint32_t flow = meter - plan->port_count;

	if (flow >= plan_flow_count(plan))
		flow -= plan->roce_flow_count;
	else if (flow >= plan->raw_flow_count)
		return sample_roce_flow(qp_map, now, flow);

	const struct raw_flow_counters *raw = &now->raw_flows[flow];

	return (struct sample){now->time, raw->frames_tx, raw->bytes_tx, raw->frames_rx,
	                       raw->bytes_rx};
}

static void add_sample(struct meter *meter, struct sample sample)
{
	if (sample.frames_tx != meter->newer.frames_tx)
		meter->before_tx = meter->newer;
	if (sample.frames_rx != meter->newer.frames_rx)
		meter->before_rx = meter->newer;
	meter->older = meter->newer;
	meter->newer = sample;
}

static void take_samples(struct rates *rates, struct session *session)
{
	const struct snapshot *now = session_snapshot(session);

	for (uint32_t i = 0; i < rates->meter_count; i++)
		add_sample(&rates->meters[i], sample_of(rates->qp_map, now, i));
	rates->sampled_us = g_get_monotonic_time();
	rates->sampled_at = now->time;
}

struct rates *rates_new(struct session *session)
{
	const struct qp_map *qp_map = session_qp_map(session);
	const struct plan *plan = qp_map->plan;
	uint32_t count = plan->port_count + plan_flow_count(plan) + plan->raw_bucket_count;
	struct rates *rates = g_malloc0(sizeof(*rates) + count * sizeof(struct meter));

	rates->qp_map = qp_map;
	rates->meter_count = count;
	take_samples(rates, session);
	for (uint32_t i = 0; i < count; i++)
		rates->meters[i].older = rates->meters[i].newer;
	return rates;
}

void rates_free(struct rates *rates)
{
	g_free(rates);
}

time_ps rates_due(const struct rates *rates, const struct session *session)
{
	return session_is_advancing(session) ? rates->sampled_at + SAMPLE_PERIOD_US * PS_PER_US
	                                     : TIME_NEVER;
}

void rates_tick(struct rates *rates, struct session *session)
{
	if (g_get_monotonic_time() - rates->sampled_us >= SAMPLE_PERIOD_US ||
	    session_now(session) >= rates_due(rates, session))
		take_samples(rates, session);
}

void rates_restart_flow(struct rates *rates, const struct snapshot *now, uint32_t flow)
{
	const struct plan *plan = rates->qp_map->plan;
	const struct raw_breakdown *breakdown =
		flow < plan->raw_flow_count ? plan->raw_flows[flow].breakdown : NULL;
	struct sample zero = {.time = now->time};
	struct meter fresh = {zero, zero, zero, zero, false},
		     *flows = rates->meters + plan->port_count;

	flows[flow] = fresh;
	for (uint32_t i = 0; i < raw_bucket_count(breakdown); i++)
		flows[plan_flow_count(plan) + breakdown->first_bucket + i] = fresh;
}

void rates_set_draining(struct rates *rates, uint32_t flow, bool draining)
{
	const struct plan *plan = rates->qp_map->plan;

	rates->meters[plan->port_count + flow].draining = draining && flow >= plan->raw_flow_count;
}

static double per_second(uint64_t then, uint64_t now, time_ps span)
{
	/* A counter that fell was cleared in between. */
	return span ? (double)(now >= then ? now - then : now) * PS_PER_S / (double)span : 0;
}

static struct rate rate_of(const struct rates *rates, const struct snapshot *snapshot,
                           uint32_t meter)
{
	const struct meter *own = &rates->meters[meter];
	struct sample now = sample_of(rates->qp_map, snapshot, meter);
	struct sample tx = own->draining && now.frames_tx == own->older.frames_tx ? own->before_tx
	                                                                          : own->older;
	struct sample rx = own->draining && now.frames_rx == own->older.frames_rx ? own->before_rx
	                                                                          : own->older;

	return (struct rate){per_second(tx.frames_tx, now.frames_tx, now.time - tx.time),
	                     per_second(tx.bytes_tx, now.bytes_tx, now.time - tx.time),
	                     per_second(rx.frames_rx, now.frames_rx, now.time - rx.time),
	                     per_second(rx.bytes_rx, now.bytes_rx, now.time - rx.time)};
}

struct rate rate_of_port(const struct rates *rates, const struct snapshot *now, uint32_t port)
{
	return rate_of(rates, now, port);
}

struct rate rate_of_flow(const struct rates *rates, const struct snapshot *now, uint32_t flow)
{
	return rate_of(rates, now, rates->qp_map->plan->port_count + flow);
}

struct rate rate_of_bucket(const struct rates *rates, const struct snapshot *now, uint32_t place)
{
	return rate_of_flow(rates, now, place + rates->qp_map->plan->roce_flow_count);
}
