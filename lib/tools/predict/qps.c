/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/predict/qps.h"

#include <math.h>

#include "coll/timer.h"

/* The most that batching the solver's work adds to a flow's time. */
#define TOLERANCE 1e-3
#define COARSE_TOLERANCE 1e-2
#define COARSE_FROM_QPS 16384

/* A work passes from `sending` to `arriving` to `unacknowledged`, along one list. */
struct fluid_qp {
	struct fluid_flow flow;
	struct fluid_qps *qps;
	uint32_t mtu;
	struct overhead overhead;
	bool renews;
	time_ps delay;           /* of the links on its path */
	double forwarding_ps;    /* that the switches take to store and forward one byte */
	double line_ps_per_byte; /* of its own port */

	struct work *unacknowledged, *arriving, *sending, *last;
	struct timer arrival, acknowledgement;

	uint64_t arrived, expected; /* messages */
	struct work *awaited;
};

struct fluid_qps {
	struct qp_access access;
	struct fluid *fluid;
	struct heap timers;
	struct fluid_qp *list;
	uint32_t count;
};

static struct fluid_qp *peer_of(const struct fluid_qp *qp)
{
	return &qp->qps->list[(qp - qp->qps->list) ^ 1];
}

static double message_wire_bytes(const struct fluid_qp *qp, enum verb verb, uint64_t bytes)
{
	return (double)overhead_message_wire_bytes(&qp->overhead, verb, bytes, qp->mtu);
}

static double wire_bytes(const struct fluid_qp *qp, const struct work *work)
{
	uint64_t whole = work_messages(work) - 1;

	return (double)whole * message_wire_bytes(qp, work->verb, work->message_bytes) +
	       message_wire_bytes(qp, work->verb, work->bytes - whole * work->message_bytes);
}

/* From a frame's last bit leaving until it has arrived. */
static time_ps latency(const struct fluid_qp *qp, uint32_t length)
{
	return qp->delay + (time_ps)(qp->forwarding_ps * frame_wire_bytes(length));
}

static time_ps data_latency(const struct fluid_qp *qp, const struct work *work)
{
	return latency(qp, qp->overhead.data +
	                           (uint32_t)MIN(MIN(work->bytes, work->message_bytes), qp->mtu));
}

static time_ps reply_latency(const struct fluid_qp *qp)
{
	return latency(qp, qp->overhead.ack) +
	       (time_ps)(qp->line_ps_per_byte * frame_wire_bytes(qp->overhead.ack));
}

static void start_sending(struct fluid_qp *qp, time_ps now)
{
	const struct work *work = qp->sending;
	double bytes = wire_bytes(qp, work);

	/* With one message in flight, it idles for a round trip between each and the next. */
	if (qp->renews) {
		double round_trip = (double)(data_latency(qp, work) + reply_latency(peer_of(qp)));

		qp->flow.cap = bytes * PS_PER_S /
		               (bytes * qp->line_ps_per_byte +
		                (double)(work_messages(work) - 1) * round_trip);
	}
	fluid_start(qp->qps->fluid, &qp->flow, bytes, now);
}

/* A work's `first` is when it arrives, and its `end` when it is acknowledged. */
static void sent(struct fluid_flow *flow, time_ps now)
{
	struct fluid_qp *qp = CONTAINER_OF(flow, struct fluid_qp, flow);
	struct work *work = qp->sending;

	work->first = now + data_latency(qp, work);
	if (qp->arriving == work)
		timer_set(&qp->qps->timers, &qp->arrival, work->first);
	qp->sending = work->next;
	if (qp->sending)
		start_sending(qp, now);
}

static void arrived(struct timer *timer, time_ps now)
{
	struct fluid_qp *qp = CONTAINER_OF(timer, struct fluid_qp, arrival), *peer = peer_of(qp);
	struct work *work = qp->arriving, *awaited = peer->awaited;

	work->end = now + reply_latency(peer);
	if (qp->unacknowledged == work)
		timer_set(&qp->qps->timers, &qp->acknowledgement, work->end);
	qp->arriving = work->next;
	if (qp->arriving != qp->sending)
		timer_set(&qp->qps->timers, timer, time_max(qp->arriving->first, now));
	peer->arrived += work_messages(work);
	if (awaited && peer->arrived >= peer->expected) {
		peer->awaited = NULL;
		awaited->done(awaited, now);
	}
}

static void acknowledged(struct timer *timer, time_ps now)
{
	struct fluid_qp *qp = CONTAINER_OF(timer, struct fluid_qp, acknowledgement);
	struct work *work = qp->unacknowledged;

	qp->unacknowledged = work->next;
	if (qp->unacknowledged != qp->arriving)
		timer_set(&qp->qps->timers, timer, qp->unacknowledged->end);
	work->done(work, now);
}

static struct fluid_qp *qp_at(struct qp_access *access, uint32_t q)
{
	return &CONTAINER_OF(access, struct fluid_qps, access)->list[q];
}

static void post(struct qp_access *access, uint32_t q, struct work *work, time_ps now)
{
	struct fluid_qp *qp = qp_at(access, q);

	work->next = NULL;
	if (qp->unacknowledged)
		qp->last->next = work;
	else
		qp->unacknowledged = work;
	qp->last = work;
	if (!qp->arriving)
		qp->arriving = work;
	if (!qp->sending) {
		qp->sending = work;
		start_sending(qp, now);
	}
}

/* The scheduler waits for one work at a time on a QP. */
static bool expect(struct qp_access *access, uint32_t q, struct work *work,
                   time_ps now G_GNUC_UNUSED)
{
	struct fluid_qp *qp = qp_at(access, q);

	qp->expected += work_messages(work);
	qp->awaited = qp->arrived < qp->expected ? work : NULL;
	return !qp->awaited;
}

static uint32_t mtu(struct qp_access *access, uint32_t q)
{
	return qp_at(access, q)->mtu;
}

static void qp_init(struct fluid_qps *qps, const struct network *network, uint32_t q,
                    const GArray *path)
{
	const struct qp_map *qp_map = &network->qp_map;
	const struct hop *hops = (const struct hop *)(void *)path->data;
	struct qp_settings settings = qp_map_settings(qp_map, q);
	struct fluid_qp *qp = &qps->list[q];
	double delay = 0;

	qp->qps = qps;
	qp->mtu = settings.mtu;
	qp->renews = settings.renew;
	qp->overhead = nic_overhead(&network->plan->nics[qp_map_nic(qp_map, q)].settings);
	for (guint h = 0; h < path->len; h++) {
		const struct topology_link *link = channel_link(network, hops[h].channel);
		double ps_per_byte = 8.0 * PS_PER_S / link->speed_bps;

		delay += hops[h].share * (double)link->delay;
		if (h == 0)
			qp->line_ps_per_byte = ps_per_byte;
		else
			qp->forwarding_ps += hops[h].share * ps_per_byte;
	}
	qp->delay = (time_ps)llround(delay);
	if (qp_map->channel_map.channels[q / 2].sends[q % 2]) {
		fluid_flow_init(qps->fluid, &qp->flow, hops, path->len, sent);
		qp->arrival.fire = arrived;
		qp->acknowledgement.fire = acknowledged;
	}
}

struct fluid_qps *fluid_qps_new(struct network *network, const struct penalties *penalties,
                                GError **error)
{
	uint32_t channels = 2 * network->topology->link_count;
	uint32_t count = 2 * network->qp_map.channel_map.channel_count;
	g_autofree double *capacities = network_capacities(network);
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct hop));
	struct fluid_qps *qps = g_new(struct fluid_qps, 1);

	*qps = (struct fluid_qps){
		.access = {.post = post, .expect = expect, .mtu = mtu},
		.fluid = fluid_new(capacities, channels, penalties,
	                           count > COARSE_FROM_QPS ? COARSE_TOLERANCE : TOLERANCE),
		.list = g_new0(struct fluid_qp, count),
		.count = count,
	};
	for (uint32_t q = 0; q < count; q++) {
		if (!network_trace_qp(network, q, path, error)) {
			fluid_qps_free(qps);
			return NULL;
		}
		qp_init(qps, network, q, path);
	}
	return qps;
}

void fluid_qps_free(struct fluid_qps *qps)
{
	for (uint32_t q = 0; q < qps->count; q++)
		fluid_flow_clear(&qps->list[q].flow);
	fluid_free(qps->fluid);
	heap_clear(&qps->timers);
	g_free(qps->list);
	g_free(qps);
}

struct qp_access *fluid_qps_access(struct fluid_qps *qps)
{
	return &qps->access;
}

void fluid_qps_run(struct fluid_qps *qps, struct all_ranks *ranks)
{
	for (;;) {
		time_ps program = all_ranks_deadline(ranks), wire = heap_earliest(&qps->timers);
		time_ps now = time_min(time_min(program, wire), fluid_deadline(qps->fluid));

		if (now > FLUID_HORIZON)
			return;
		/* The fluid goes last, so that flows that start together are solved together. */
		if (program == now)
			all_ranks_advance(ranks, now);
		else if (wire == now)
			timer_fire_first(&qps->timers);
		else
			fluid_step(qps->fluid);
	}
}
