/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/listed_flows.h"

#include "base/compiler.h"

/* What one end of a flow sends or waits for. */
struct flow_work {
	struct work work; /* its `id` is the flow */
	struct list_link link;
	struct listed_flows *flows;
	struct flow_qp *qp;
	time_ps start, late;
};

struct triggered_flow {
	uint32_t flow;
	time_ps at;
};

struct listed_flows {
	struct shard *shard;
	const struct flow_list *list;
	time_ps origin;
	const uint32_t *timed, *timed_end; /* that have yet to start, by their times */
	GQueue triggered;                  /* likewise */
	uint32_t sending;
	struct list_link spare_works;
	struct flow_qps qps;
};

static struct flow_work *work_of(struct list_link *link)
{
	return CONTAINER_OF(link, struct flow_work, link);
}

/* The others go in a bucket after the shards'. */
static uint32_t shard_of_timed_flow(const void *context, uint32_t index)
{
	const struct shard_set *set = context;
	const struct listed_flow *flow = &set->plan->flow_list->flows[index];
	const struct shard *shard = shard_of_rank(set, flow->rank[FLOW_SENDER]);

	return shard && flow->start != TIME_NEVER ? shard->index : set->shard_count;
}

static int by_start(const void *a, const void *b, void *flows)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	const struct listed_flow *all = flows;

	if (all[left].start != all[right].start)
		return all[left].start > all[right].start ? 1 : -1;
	return left > right ? 1 : -1;
}

void shard_set_add_listed_flows(struct shard_set *set)
{
	const struct flow_list *list = set->plan->flow_list;

	if (!list)
		return;
	set->flow_qps = g_new0(struct flow_qp *, 2 * (size_t)list->flow_count);
	set->flow_qp_totals = g_new0(struct flow_qp_totals, set->plan->nic_count);
	set->trigger_activations = g_new0(uint32_t, list->trigger_count);
	set->timed_flows =
		buckets_fill(set->shard_count + 1, list->flow_count, shard_of_timed_flow, set);
	for (uint32_t i = 0; i < set->shard_count; i++) {
		struct listed_flows *flows = g_new(struct listed_flows, 1);
		uint32_t *timed = set->timed_flows.items + set->timed_flows.start[i];
		uint32_t count = bucket_size(&set->timed_flows, i);

		qsort_r(timed, count, sizeof(*timed), by_start, list->flows);
		*flows = (struct listed_flows){set->shards[i], list, .timed = timed,
		                               .timed_end = timed + count};
		list_init(&flows->spare_works);
		flow_qps_init(&flows->qps, flows->shard);
		flows->shard->listed_flows = flows;
	}
	shard_set_add_flow_qps(set);
}

static void free_works(struct list_link *works)
{
	for (struct list_link *link = works->next, *next; link != works; link = next) {
		next = link->next;
		g_free(work_of(link));
	}
}

static void free_works_of(struct flow_qp *qp, void *context G_GNUC_UNUSED)
{
	free_works(&qp->flows);
}

void listed_flows_free(struct listed_flows *flows)
{
	if (!flows)
		return;
	flow_qps_visit(&flows->qps, free_works_of, NULL);
	flow_qps_clear(&flows->qps);
	free_works(&flows->spare_works);
	g_queue_clear_full(&flows->triggered, g_free);
	g_free(flows);
}

struct flow_qps *listed_flows_qps(struct listed_flows *flows)
{
	return &flows->qps;
}

static time_ps next_timed(const struct listed_flows *flows)
{
	return flows->timed < flows->timed_end
	               ? flows->origin + flows->list->flows[*flows->timed].start
	               : TIME_NEVER;
}

static void reschedule(struct listed_flows *flows)
{
	const struct triggered_flow *triggered = g_queue_peek_head(&flows->triggered);

	flows->shard->next_flow_at =
		flows->shard->stopped
			? TIME_NEVER
			: time_min(next_timed(flows), triggered ? triggered->at : TIME_NEVER);
}

void listed_flows_begin(struct listed_flows *flows, time_ps origin)
{
	flows->origin = origin;
	reschedule(flows);
}

void listed_flows_start_at(struct listed_flows *flows, uint32_t flow, time_ps at)
{
	g_queue_push_tail(&flows->triggered, g_memdup2(&(struct triggered_flow){flow, at},
	                                               sizeof(struct triggered_flow)));
	reschedule(flows);
}

static struct flow_work *new_work(struct listed_flows *flows, struct flow_qp *qp, uint32_t flow,
                                  void (*done)(struct work *work, time_ps now))
{
	const struct transport_settings *transport = &flows->list->settings.transport;
	bool has_spare = !list_is_empty(&flows->spare_works);
	struct flow_work *work =
		has_spare ? work_of(flows->spare_works.previous) : g_new(struct flow_work, 1);

	if (has_spare)
		list_remove(&work->link);
	*work = (struct flow_work){.work = {.bytes = flows->list->flows[flow].bytes,
	                                    .message_bytes = transport->message_bytes,
	                                    .verb = transport->verb,
	                                    .id = flow,
	                                    .done = done},
	                           .flows = flows,
	                           .qp = qp};
	list_append(&qp->flows, &work->link);
	return work;
}

/* Returns the record of its end, which the caller may amend. */
static struct record retire(struct flow_work *work, enum flow_event event, time_ps now)
{
	struct listed_flows *flows = work->flows;

	list_remove(&work->link);
	list_append(&flows->spare_works, &work->link);
	if (!flows->list->flows[work->work.id].shares_qps)
		flow_qp_finish(&flows->qps, work->qp, now);
	return (struct record){
		.kind = RECORD_LISTED_FLOW,
		.time = now,
		.listed_flow = {work->work.id, event, work->qp->failure, work->start, work->late}};
}

/* The run may be over when a shard has nothing left to send, so the session must hear at once. */
static void put_end(struct listed_flows *flows, struct record *record)
{
	if (!--flows->sending && flows->timed == flows->timed_end)
		record->kind = RECORD_LISTED_FLOW_URGENT;
	flows->shard->records->put(flows->shard->records, record);
}

static void give_up_flows(struct flow_qp *qp, time_ps now)
{
	while (!list_is_empty(&qp->flows)) {
		struct flow_work *work = work_of(qp->flows.next);
		struct record record = retire(work, FLOW_GIVEN_UP, now);

		put_end(work->flows, &record);
	}
}

static void sent(struct work *work, time_ps now);

static void start_flow(struct listed_flows *flows, uint32_t flow, time_ps due, time_ps now)
{
	const struct shard_set *set = flows->shard->set;
	uint32_t index = qp_map_flow_qp(set->setup.qp_map, flow, FLOW_SENDER);
	struct flow_qp *qp = flow_qp_find(set, index) ?: flow_qp_open(&flows->qps, index, now);
	struct flow_work *work = new_work(flows, qp, flow, sent);

	work->start = due;
	work->late = now - due;
	flows->sending++;
	if (qp->failure)
		give_up_flows(qp, now);
	else
		nic_qp_post(qp->handle, &work->work, now);
}

/* The session activates the triggers that are not local, and needs the record at once for that. */
static void activate(struct listed_flows *flows, uint32_t trigger, struct record *record)
{
	if (trigger == NO_INDEX)
		return;
	if (!flows->list->triggers[trigger].is_local) {
		record->kind = RECORD_LISTED_FLOW_URGENT;
		return;
	}

	struct started_flows started =
		trigger_activate(flows->list, trigger, flows->shard->set->trigger_activations);

	for (; started.first < started.end; started.first++)
		start_flow(flows, *started.first, record->time, record->time);
}

static void sent(struct work *work, time_ps now)
{
	struct flow_work *own = CONTAINER_OF(work, struct flow_work, work);
	struct listed_flows *flows = own->flows;
	struct record record = retire(own, FLOW_ACKNOWLEDGED, now);

	activate(flows, flow_done_trigger(flows->list, work->id, FLOW_SENDER), &record);
	put_end(flows, &record);
}

static void received(struct work *work, time_ps now)
{
	struct flow_work *own = CONTAINER_OF(work, struct flow_work, work);
	struct listed_flows *flows = own->flows;
	uint32_t trigger = flow_done_trigger(flows->list, work->id, FLOW_RECEIVER);
	struct record record = retire(own, FLOW_RECEIVED, now);

	if (trigger == NO_INDEX)
		return;
	activate(flows, trigger, &record);
	flows->shard->records->put(flows->shard->records, &record);
}

void listed_flows_advance(struct listed_flows *flows, time_ps now)
{
	for (time_ps due; (due = flows->shard->next_flow_at) <= now; reschedule(flows)) {
		g_autofree struct triggered_flow *triggered =
			next_timed(flows) == due ? NULL : g_queue_pop_head(&flows->triggered);

		start_flow(flows, triggered ? triggered->flow : *flows->timed++, due, now);
	}
}

static bool is_sender(const struct flow_qp *qp)
{
	return qp_map_flow_end(qp->index) == FLOW_SENDER;
}

static void halt(struct flow_qp *qp, void *now)
{
	nic_qp_halt(qp->handle, QP_HEALTHY, *(const time_ps *)now);
	if (is_sender(qp))
		give_up_flows(qp, *(const time_ps *)now);
}

void listed_flows_stop(struct listed_flows *flows, time_ps now)
{
	reschedule(flows);
	flow_qps_visit(&flows->qps, halt, &now);
}

/* A receiver that fails tells its sender so, or lets it time out. */
void listed_flows_qp_failed(struct listed_flows *flows, uint32_t qp, enum qp_failure reason,
                            time_ps now)
{
	struct flow_qp *failed = flow_qp_find(flows->shard->set, qp);

	failed->failure = reason;
	if (is_sender(failed))
		give_up_flows(failed, now);
}

enum qp_absence listed_flows_qp_missing(struct listed_flows *flows, uint32_t qp, time_ps now)
{
	const struct shard_set *set = flows->shard->set;
	uint32_t flow = qp_map_flow(set->setup.qp_map, qp);
	bool had_ended = flow_qp_has_ended(set, qp);

	if (qp_map_flow_end(qp) == FLOW_SENDER && !had_ended)
		return QP_UNKNOWN;

	struct flow_qp *opened = flow_qp_open(&flows->qps, qp, now);

	if (!had_ended && !flows->list->flows[flow].shares_qps)
		nic_qp_expect(opened->handle, &new_work(flows, opened, flow, received)->work);
	return QP_OPENED;
}
