/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/flow_qps.h"

#include "base/compiler.h"

/* Stands in the set's table for a QP that has ended. */
static struct flow_qp ended;

static struct flow_qp *qp_of(struct list_link *link)
{
	return CONTAINER_OF(link, struct flow_qp, link);
}

void flow_qps_init(struct flow_qps *qps, struct shard *shard)
{
	qps->shard = shard;
	list_init(&qps->working);
	list_init(&qps->finished);
	list_init(&qps->spare);
}

static void visit_list(struct list_link *list, void (*visit)(struct flow_qp *qp, void *context),
                       void *context)
{
	for (struct list_link *link = list->next, *next; link != list; link = next) {
		next = link->next;
		visit(qp_of(link), context);
	}
}

void flow_qps_visit(struct flow_qps *qps, void (*visit)(struct flow_qp *qp, void *context),
                    void *context)
{
	visit_list(&qps->finished, visit, context);
	visit_list(&qps->working, visit, context);
}

static void free_qp(struct flow_qp *qp, void *context G_GNUC_UNUSED)
{
	compact_counters_clear(&qp->counters);
	g_free(qp);
}

void flow_qps_clear(struct flow_qps *qps)
{
	flow_qps_visit(qps, free_qp, NULL);
	visit_list(&qps->spare, free_qp, NULL);
}

void shard_set_add_flow_qps(struct shard_set *set)
{
	const struct qp_map *map = set->setup.qp_map;

	for (uint32_t i = 0; i < map->flow_pair_count; i++) {
		for (enum flow_end end = FLOW_SENDER; end <= FLOW_RECEIVER; end++) {
			uint32_t qp = map->flow_pairs[i] + end, nic = qp_map_nic(map, qp);

			if (shard_of_nic(set, nic))
				nic_port_want_next_hop(set->port_of_nic[nic], nic,
				                       qp_map_remote_ip(map, qp));
		}
	}
}

static struct flow_qp **entry_of(const struct shard_set *set, uint32_t index)
{
	return &set->flow_qps[index - set->setup.qp_map->first_flow_qp];
}

struct flow_qp *flow_qp_find(const struct shard_set *set, uint32_t index)
{
	return flow_qp_has_ended(set, index) ? NULL : *entry_of(set, index);
}

bool flow_qp_has_ended(const struct shard_set *set, uint32_t index)
{
	return *entry_of(set, index) == &ended;
}

static void add_to_totals(struct flow_qp *qp, time_ps now, struct flow_qp_totals *totals)
{
	nic_qp_count_time(qp->handle, now);
	qp_counters_add_compact(&totals->counters, &qp->counters);
	totals->failed += qp->failure != QP_HEALTHY;
}

/* One that finished at `now` may be within the very call that has led here. */
static void end_finished(struct flow_qps *qps, time_ps now)
{
	struct shard_set *set = qps->shard->set;

	while (!list_is_empty(&qps->finished)) {
		struct flow_qp *qp = qp_of(qps->finished.next);

		if (qp->finished_at >= now || nic_qp_status(qp->handle).owes_replies)
			return;
		add_to_totals(qp, now, &set->flow_qp_totals[qp->nic]);
		nic_qp_end(qp->handle);
		compact_counters_clear(&qp->counters);
		*entry_of(set, qp->index) = &ended;
		list_remove(&qp->link);
		list_append(&qps->spare, &qp->link);
	}
}

/* The latest, as it is still in the cache. */
static struct flow_qp *take_spare(struct flow_qps *qps)
{
	struct list_link *latest = qps->spare.previous;

	if (list_is_empty(&qps->spare))
		return g_new(struct flow_qp, 1);
	list_remove(latest);
	return qp_of(latest);
}

static struct work whole_flow(const struct qp_map *map, uint32_t index)
{
	const struct flow_list *list = map->plan->flow_list;

	return (struct work){.bytes = list->flows[qp_map_flow(map, index)].bytes,
	                     .message_bytes = list->settings.transport.message_bytes,
	                     .verb = list->settings.transport.verb};
}

struct flow_qp *flow_qp_open(struct flow_qps *qps, uint32_t index, time_ps now)
{
	struct shard_set *set = qps->shard->set;
	const struct qp_map *map = set->setup.qp_map;
	bool had_ended = flow_qp_has_ended(set, index);
	struct work received;

	end_finished(qps, now);

	struct flow_qp *qp = *entry_of(set, index) = take_spare(qps);
	struct nic_qp_setup setup = {.index = index,
	                             .nic = qp_map_nic(map, index),
	                             .transport = qp_map_transport(map, index),
	                             .settings = qp_map_settings(map, index),
	                             .counters = &qp->counters};

	*qp = (struct flow_qp){.index = index, .nic = setup.nic, .finished_at = now};
	list_init(&qp->flows);
	list_append(had_ended ? &qps->finished : &qps->working, &qp->link);
	if (had_ended && qp_map_flow_end(index) == FLOW_RECEIVER) {
		received = whole_flow(map, index);
		setup.settings.received = &received;
		setup.settings.remote.first_psn +=
			(uint32_t)work_frames(&received, setup.settings.mtu);
	}
	set->flow_qp_totals[qp->nic].opened += !had_ended;
	qp->handle = nic_qp_open(set->port_of_nic[qp->nic], &setup, now);
	/* A sender that opens again has nothing left to send, and only counts late replies. */
	if (qps->shard->stopped || (had_ended && qp_map_flow_end(index) == FLOW_SENDER))
		nic_qp_halt(qp->handle, QP_HEALTHY, now);
	return qp;
}

void flow_qp_finish(struct flow_qps *qps, struct flow_qp *qp, time_ps now)
{
	qp->finished_at = now;
	list_remove(&qp->link);
	list_append(&qps->finished, &qp->link);
}

struct report {
	time_ps now;
	struct flow_qp_totals *totals;
};

static void report_qp(struct flow_qp *qp, void *context)
{
	const struct report *report = context;
	struct flow_qp_totals *totals = &report->totals[qp->nic];
	struct qp_status status = nic_qp_status(qp->handle);

	add_to_totals(qp, report->now, totals);
	if (status.busy)
		totals->first_busy = MIN(totals->first_busy, qp->index);
	if (status.waits_untimed)
		totals->first_unanswered = MIN(totals->first_unanswered, qp->index);
}

void flow_qps_report(struct flow_qps *qps, time_ps now, struct snapshot *snapshot)
{
	const struct shard *shard = qps->shard;

	for (guint i = 0; i < shard->nics->len; i++) {
		uint32_t nic = g_array_index(shard->nics, uint32_t, i);
		struct flow_qp_totals *totals = &snapshot->flow_qps[nic];

		*totals = shard->set->flow_qp_totals[nic];
		totals->first_busy = totals->first_unanswered = NO_INDEX;
	}
	flow_qps_visit(qps, report_qp, &(struct report){now, snapshot->flow_qps});
}
