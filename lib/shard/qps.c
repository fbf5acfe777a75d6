/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/qps.h"

#include "coll/workload_barriers.h"
#include "shard/cm.h"
#include "shard/listed_flows.h"
#include "shard/series.h"

/* Repeated frames may still be on their way when the work is done, and should find their QP. */
#define LINGER_TIME (10 * PS_PER_MS)

#define SPARE_SLOTS 32

struct lingering {
	const struct membership *membership;
	time_ps until;
};

/* A channel's QPs are a pair already. Two of the plan's own take the pair of the lower. */
static struct latency_probe *probe_of(const struct shard_set *set, uint32_t qp)
{
	const struct qp_map *map = set->setup.qp_map;
	uint32_t peer = qp_map_peer(map, qp), first_own = qp_map_plan_qp(map, 0);

	if (!shard_of_qp(set, peer))
		return NULL;
	return &set->probes[qp < first_own ? qp : 2 * MIN(qp, peer) - first_own + (qp > peer)];
}

static struct nic_qp_setup qp_setup(const struct shard_set *set, uint32_t qp)
{
	const struct qp_map *map = set->setup.qp_map;

	return (struct nic_qp_setup){
		.index = qp,
		.nic = qp_map_nic(map, qp),
		.transport = qp_map_transport(map, qp),
		.settings = qp_map_settings(map, qp),
		.serves_reads = qp_map_configured_qp(map, qp),
		.awaits_connection = qp_map_uses_cm(map, qp),
		.counters = &set->qp_states[qp].counters,
		.paths = path_counts_of(&set->paths, qp),
		.probe = probe_of(set, qp),
	};
}

static bool next_hop_is_known(const struct shard_set *set, uint32_t qp)
{
	const struct qp_map *map = set->setup.qp_map;
	uint32_t nic = qp_map_nic(map, qp);

	return nic_port_next_hop(set->port_of_nic[nic], nic, qp_map_remote_ip(map, qp));
}

static bool is_unreachable_and_closed(const struct shard_set *set, uint32_t qp)
{
	return !nic_qp_is_open(set->qps[qp]) && !next_hop_is_known(set, qp);
}

static void update_state(struct shard_set *set, uint32_t qp)
{
	struct qp_state *state = &set->qp_states[qp];

	if (nic_qp_is_open(set->qps[qp])) {
		struct qp_status status = nic_qp_status(set->qps[qp]);

		state->failure = (uint8_t)status.failure;
		state->ready = status.ready;
		state->busy = status.busy;
		state->waits_untimed = status.waits_untimed;
	} else if (!state->ready) {
		state->ready = next_hop_is_known(set, qp);
	}
}

static void end_qp(void *context, uint32_t qp)
{
	struct shard_set *set = context;

	update_state(set, qp);
	if (nic_qp_is_open(set->qps[qp]))
		nic_qp_end(set->qps[qp]);
	set->qp_states[qp].ended = true;
}

/* Only when a slot is wanted, so that it takes no timer. */
static void end_lingering_qps(struct shard *shard, time_ps now)
{
	const struct lingering *oldest;

	while ((oldest = g_queue_peek_head(&shard->lingering)) && oldest->until <= now) {
		membership_visit_qps(&shard->set->setup.qp_map->channel_map, oldest->membership,
		                     end_qp, shard->set);
		g_free(g_queue_pop_head(&shard->lingering));
	}
}

static bool is_for_first_operation(const struct shard_set *set, uint32_t qp)
{
	const struct channel_map *map = &set->setup.qp_map->channel_map;
	const struct workload *workload = &set->plan->workload;
	uint32_t operation = *bucket_items(&map->operations, map->channels[qp / 2].communicator);

	return gate_before(workload, operation).id ==
	       tenant_start(workload, workload->operations[operation].tenant, 0).barrier.id;
}

/* Such a QP counts as open from the load on, and has only put off taking its slot. */
static bool was_deferred(const struct shard_set *set, uint32_t qp)
{
	return !set->qp_states[qp].ended && !qp_map_configured_qp(set->setup.qp_map, qp) &&
	       is_for_first_operation(set, qp);
}

static void open_qp(struct shard *shard, uint32_t qp, time_ps now)
{
	struct shard_set *set = shard->set;
	struct nic_qp_setup setup = qp_setup(set, qp);

	if (shard->lingering.length && !was_deferred(set, qp))
		end_lingering_qps(shard, now);
	set->qps[qp] = nic_qp_open(set->port_of_nic[setup.nic], &setup, now);
	if (setup.awaits_connection)
		shard_add_cm_endpoint(shard, &setup);
	if (shard->stopped && !qp_map_configured_qp(set->setup.qp_map, qp))
		nic_qp_halt(set->qps[qp], QP_HEALTHY, now);
}

static inline struct qp_handle opened_qp(struct shard *shard, uint32_t qp, time_ps now)
{
	if (G_UNLIKELY(!nic_qp_is_open(shard->set->qps[qp])))
		open_qp(shard, qp, now);
	return shard->set->qps[qp];
}

static struct shard *shard_of_access(struct qp_access *access)
{
	return CONTAINER_OF(access, struct shard, access);
}

static void post(struct qp_access *access, uint32_t qp, struct work *work, time_ps now)
{
	nic_qp_post(opened_qp(shard_of_access(access), qp, now), work, now);
}

static bool expect(struct qp_access *access, uint32_t qp, struct work *work, time_ps now)
{
	return nic_qp_expect(opened_qp(shard_of_access(access), qp, now), work);
}

static uint32_t mtu(struct qp_access *access, uint32_t qp)
{
	return nic_qp_mtu(shard_of_access(access)->set->qps[qp]);
}

static void release(struct qp_access *access, const struct membership *membership, time_ps now)
{
	struct shard *shard = shard_of_access(access);
	struct lingering lingering = {membership, now + LINGER_TIME};

	/* The connection manager keeps its QPs until it disconnects them, at the run's end. */
	if (!shard->set->plan->workload.communicators[membership->communicator].transport.use_cm)
		g_queue_push_tail(&shard->lingering, g_memdup2(&lingering, sizeof(lingering)));
}

static void qp_failed(struct nic_events *events, uint32_t qp, enum qp_failure reason, time_ps now)
{
	struct shard *shard = CONTAINER_OF(events, struct shard, events);
	struct record record = {
		.kind = RECORD_QP_FAILED, .time = now, .qp_failed = {qp, reason, NO_INDEX}};

	if (qp_map_is_flow_qp(shard->set->setup.qp_map, qp)) {
		listed_flows_qp_failed(shard->listed_flows, qp, reason, now);
		return;
	}
	if (!qp_map_configured_qp(shard->set->setup.qp_map, qp))
		record.qp_failed.step = scheduler_step_of(shard->scheduler, qp);
	shard->records->put(shard->records, &record);
}

/* A peer that is ahead may send before this end has any work for the QP. */
static enum qp_absence qp_missing(struct nic_events *events, uint32_t nic, uint32_t number,
                                  time_ps now)
{
	struct shard *shard = CONTAINER_OF(events, struct shard, events);
	uint32_t qp = qp_map_find(shard->set->setup.qp_map, nic, number);

	if (qp != NO_INDEX && shard->listed_flows)
		return listed_flows_qp_missing(shard->listed_flows, qp, now);
	if (qp == NO_INDEX || nic_qp_is_open(shard->set->qps[qp]))
		return QP_UNKNOWN;
	if (shard->set->qp_states[qp].ended)
		return QP_ENDED;
	open_qp(shard, qp, now);
	return QP_OPENED;
}

/* Deferred QPs fail with their next hops, as open ones do. */
static void next_hop_fails(struct nic_events *events, time_ps now)
{
	struct shard *shard = CONTAINER_OF(events, struct shard, events);

	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i);

		if (is_unreachable_and_closed(shard->set, qp) && was_deferred(shard->set, qp))
			open_qp(shard, qp, now);
	}
}

void shard_qps_init(struct shard *shard)
{
	shard->access = (struct qp_access){post, expect, mtu, release};
	shard->events = (struct nic_events){qp_failed, qp_missing, next_hop_fails};
}

/* On the wall clock, opening a QP takes time that would count as the network's. */
static bool opens_at_load(const struct shard_set *set, uint32_t qp)
{
	const struct qp_map *map = set->setup.qp_map;

	return set->setup.wall || qp_map_configured_qp(map, qp) || qp_map_uses_cm(map, qp);
}

/* A pair's later channels stay closed for as long as it has only a few messages. */
static bool is_likely_to_open(const struct shard_set *set, uint32_t qp)
{
	const struct channel *channels = set->setup.qp_map->channel_map.channels;

	return opens_at_load(set, qp) || channels[qp / 2].is_first;
}

/* A port's slots are one block, but for those that may never be wanted. */
static void reserve_qps(struct shard *shard)
{
	const struct shard_set *set = shard->set;

	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i);
		struct shard_port *port =
			shard_find_port(shard, qp_map_port(set->setup.qp_map, qp));

		port->qp_count++;
		port->likely_qp_count += is_likely_to_open(set, qp);
	}
	for (guint i = 0; i < shard->ports->len; i++) {
		const struct shard_port *port = shard_port_at(shard, i);

		nic_port_reserve_qps(port->port,
		                     MIN(port->qp_count, port->likely_qp_count + SPARE_SLOTS));
	}
}

static void load_qps(struct shard *shard)
{
	struct shard_set *set = shard->set;
	const struct qp_map *map = set->setup.qp_map;

	reserve_qps(shard);
	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i), nic = qp_map_nic(map, qp);

		if (opens_at_load(set, qp))
			open_qp(shard, qp, 0);
		else
			nic_port_want_next_hop(set->port_of_nic[nic], nic,
			                       qp_map_remote_ip(map, qp));
	}
}

static void impair(struct shard_set *set, uint32_t index, uint32_t qp, bool at_source)
{
	struct shard *shard = shard_of_qp(set, qp);
	uint32_t end = 2 * index + at_source;

	if (!shard)
		return;
	nic_qp_impair(opened_qp(shard, qp, 0), &set->plan->impairments[index].impairment, at_source,
	              &set->impairments[end]);
	g_array_append_val(shard->impairments, end);
}

void shard_set_add_qps(struct shard_set *set)
{
	const struct qp_map *map = set->setup.qp_map;

	for (uint32_t qp = 0; qp < map->qp_count; qp++)
		if (shard_of_qp(set, qp))
			g_array_append_val(shard_of_qp(set, qp)->qps, qp);
	for (uint32_t i = 0; i < set->shard_count; i++)
		load_qps(set->shards[i]);
	for (uint32_t i = 0; i < set->plan->impairment_count; i++) {
		impair(set, i, map->impaired_qps[i], true);
		impair(set, i, qp_map_peer(map, map->impaired_qps[i]), false);
	}
}

void shard_reopen_qp(struct shard *shard, uint32_t qp, time_ps now)
{
	struct shard_set *set = shard->set;
	const struct qp_map *map = set->setup.qp_map;

	nic_qp_end(set->qps[qp]);
	open_qp(shard, qp, now);
	for (guint i = 0; i < shard->impairments->len; i++) {
		uint32_t end = g_array_index(shard->impairments, uint32_t, i);
		uint32_t source = map->impaired_qps[end / 2];

		if (qp == (end % 2 ? source : qp_map_peer(map, source)))
			nic_qp_impair(set->qps[qp], &set->plan->impairments[end / 2].impairment,
			              end % 2, &set->impairments[end]);
	}
}

void shard_open_unreachable_qps(struct shard *shard, time_ps now)
{
	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i);

		if (is_unreachable_and_closed(shard->set, qp))
			open_qp(shard, qp, now);
	}
}

void shard_halt_qps(struct shard *shard, time_ps now)
{
	shard->stopped = true;
	for (guint i = 0; i < shard->qps->len; i++) {
		uint32_t qp = g_array_index(shard->qps, uint32_t, i);

		if (nic_qp_is_open(shard->set->qps[qp]) &&
		    !qp_map_configured_qp(shard->set->setup.qp_map, qp))
			nic_qp_halt(shard->set->qps[qp], QP_HEALTHY, now);
	}
}

static void count_time(const struct shard *shard, uint32_t qp, time_ps now)
{
	if (nic_qp_is_open(shard->set->qps[qp]))
		nic_qp_count_time(shard->set->qps[qp], now);
}

void shard_report_qp(struct shard *shard, uint32_t qp, time_ps now, struct snapshot *snapshot)
{
	const struct path_counters *paths = path_counts_of(&shard->set->paths, qp);

	count_time(shard, qp, now);
	update_state(shard->set, qp);
	if (snapshot == shard->set->setup.snapshot)
		return;
	qp_state_copy(&snapshot->qps[qp], &shard->set->qp_states[qp]);
	if (paths)
		memcpy(path_counts_of(&snapshot->paths, qp), paths,
		       path_counts_qp_bytes(&snapshot->paths));
}

void shard_clear_qp_counters(struct shard *shard, uint32_t qp, bool source, bool destination,
                             time_ps now)
{
	struct compact_counters *counters = &shard->set->qp_states[qp].counters;
	struct path_counters *paths = path_counts_of(&shard->set->paths, qp);

	count_time(shard, qp, now);

	struct qp_counters kept = compact_counters_read(counters);

	if (source) {
		shard_forget_sampled(shard->set, qp);
		kept.source = (struct qp_source_counters){0};
	}
	if (source && paths)
		memset(paths, 0, path_counts_qp_bytes(&shard->set->paths));
	if (destination)
		kept.destination = (struct qp_destination_counters){0};
	compact_counters_write(counters, &kept);
}
