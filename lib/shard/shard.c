/* SPDX-License-Identifier: BSD-3-Clause */
#include "shard/shard.h"

#include "shard/barriers.h"
#include "shard/cm.h"
#include "shard/flows.h"
#include "shard/listed_flows.h"
#include "shard/qps.h"
#include "shard/series.h"

static GArray *new_indexes(void)
{
	return g_array_new(false, false, sizeof(uint32_t));
}

struct shard *shard_new(struct shard_set *set, uint32_t index, struct record_sink *records)
{
	struct shard *shard = g_new(struct shard, 1);

	*shard = (struct shard){
		.next_flow_at = TIME_NEVER,
		.set = set,
		.index = index,
		.next_sample = set->setup.series_interval ?: TIME_NEVER,
		.records = records,
		.raw_flows = raw_flows_new(set->plan->raw_flows, set->plan->raw_flow_count,
	                                   &set->raw_tag_places),
		.ports = g_array_new(false, false, sizeof(struct shard_port)),
		.nics = new_indexes(),
		.ranks = new_indexes(),
		.qps = new_indexes(),
		.flows = new_indexes(),
		.impairments = new_indexes(),
		.items = new_indexes(),
	};
	shard_qps_init(shard);
	shard_barriers_init(shard);
	return shard;
}

void shard_free(struct shard *shard)
{
	GArray *arrays[] = {shard->ports, shard->nics,        shard->ranks, shard->qps,
	                    shard->flows, shard->impairments, shard->items};

	for (guint i = 0; i < shard->ports->len; i++) {
		struct shard_port *port = shard_port_at(shard, i);

		nic_port_free(port->port);
		cm_agent_free(port->cm);
		g_free(port->sampled);
	}
	scheduler_free(shard->scheduler);
	workload_graphs_free(shard->graphs);
	job_steps_free(shard->job_steps);
	listed_flows_free(shard->listed_flows);
	raw_flows_free(shard->raw_flows);
	shard_barriers_clear(shard);
	g_queue_clear_full(&shard->lingering, g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_array_unref(arrays[i]);
	g_free(shard);
}

struct nic_port *shard_port(struct shard *shard, uint32_t port)
{
	const struct shard_port *found = shard_find_port(shard, port);

	return found ? found->port : NULL;
}

struct raw_flows *shard_raw_flows(struct shard *shard)
{
	return shard->raw_flows;
}

struct nic_port *shard_add_port(struct shard *shard, uint32_t port)
{
	const struct shard_set *set = shard->set;
	struct shard_port added = {.index = port, .port = shard_port(shard, port)};

	if (added.port)
		return added.port;
	added.port =
		nic_port_new(&set->plan->ports[port].settings, set->setup.unshaped, &shard->events);
	added.sampled = set->setup.series_interval ? g_new0(struct port_counters, 1) : NULL;
	raw_flows_listen(shard->raw_flows, added.port, port);
	g_array_append_val(shard->ports, added);
	return added.port;
}

void shard_start_ranks(struct shard *shard)
{
	if (!shard->ranks->len)
		return;

	struct scheduler_setup setup = {
		.channel_map = &shard->set->setup.qp_map->channel_map,
		.ranks = &g_array_index(shard->ranks, uint32_t, 0),
		.rank_count = shard->ranks->len,
		.qps = &shard->access,
		.records = shard->records,
		.arrivals = &shard->arrivals,
	};

	shard->scheduler = scheduler_new(&setup);
	if (shard->set->plan->workload.job)
		shard->job_steps = job_steps_new(shard->scheduler, &setup);
	else
		shard->graphs = workload_graphs_new(shard->scheduler, &setup);
}

void shard_advance(struct shard *shard, time_ps now)
{
	if (shard->set->setup.wall) {
		for (guint i = 0; i < shard->ports->len; i++)
			nic_port_set_wall_time(shard_port_at(shard, i)->port, now);
		shard_sample(shard, now);
	}
	if (shard_deadline(shard) > now)
		return;
	if (shard->listed_flows) {
		listed_flows_advance(shard->listed_flows, now);
		return;
	}
	shard_take_openings(shard, now);
	scheduler_advance(shard->scheduler, now);
}

time_ps shard_deadline(const struct shard *shard)
{
	if (!shard->scheduler)
		return shard->next_flow_at;
	return time_min(scheduler_deadline(shard->scheduler),
	                atomic_load_explicit(&shard->openings.first_time, memory_order_relaxed));
}

void shard_prefetch(const struct shard *shard, unsigned pass)
{
	if (pass == 0)
		prefetch_bytes(shard, offsetof(struct shard, openings.lock));
	else if (shard->scheduler)
		scheduler_prefetch(shard->scheduler, pass - 1);
}

static void report(struct shard *shard, time_ps now, struct snapshot *snapshot)
{
	struct shard_set *set = shard->set;

	pthread_mutex_lock(&set->report_lock);
	for (guint i = 0; i < shard->ports->len; i++) {
		const struct shard_port *port = shard_port_at(shard, i);
		struct port_counters counters;

		nic_port_read_counters(port->port, now, &counters);
		/* Every worker that shares the port saw the same link go down. */
		snapshot->ports[port->index].link_down_events = 0;
		port_counters_add(&snapshot->ports[port->index], &counters);
		snapshot->connecting |= nic_port_is_resolving(port->port) ||
		                        (port->cm && cm_agent_is_busy(port->cm));
	}
	for (guint i = 0; i < shard->impairments->len; i++) {
		uint32_t end = g_array_index(shard->impairments, uint32_t, i);

		impairment_counters_add(&snapshot->impairments[end / 2], &set->impairments[end]);
	}
	shard_report_flows(shard, now, snapshot);
	pthread_mutex_unlock(&set->report_lock);

	for (guint i = 0; i < shard->nics->len; i++) {
		uint32_t nic = g_array_index(shard->nics, uint32_t, i);
		const struct mac_addr *mac = nic_port_next_hop(
			set->port_of_nic[nic], nic, &set->plan->nics[nic].settings.gateway);

		snapshot->gateways[nic] =
			mac ? (struct gateway_state){true, *mac} : (struct gateway_state){0};
	}
}

/* Of the command at hand. */
static uint32_t item_at(const struct shard *shard, guint place)
{
	return g_array_index(shard->items, uint32_t, place);
}

struct qp_visit {
	struct shard *shard;
	time_ps now;
	struct snapshot *snapshot;
};

static void report_qp(void *context, uint32_t qp)
{
	const struct qp_visit *visit = context;

	shard_report_qp(visit->shard, qp, visit->now, visit->snapshot);
}

static void clear_qp(void *context, uint32_t qp)
{
	const struct qp_visit *visit = context;

	shard_clear_qp_counters(visit->shard, qp, true, true, visit->now);
}

static void visit_members_qps(struct shard *shard, void (*visit)(void *context, uint32_t qp),
                              time_ps now, struct snapshot *snapshot)
{
	const struct channel_map *map = &shard->set->setup.qp_map->channel_map;

	for (guint i = 0; i < shard->items->len; i++)
		membership_visit_qps(map, &map->memberships[item_at(shard, i)], visit,
		                     &(struct qp_visit){shard, now, snapshot});
}

/* In virtual time QPs count into the snapshot, and each port has only one shard. */
static void read_members_ports(struct shard *shard, time_ps now, struct snapshot *snapshot)
{
	const struct shard_set *set = shard->set;
	const struct channel_map *map = &set->setup.qp_map->channel_map;

	for (guint i = 0; i < shard->items->len; i++) {
		const struct rank *rank =
			&map->workload->ranks[map->memberships[item_at(shard, i)].rank];

		for (const uint32_t *nic = rank->nics; nic < rank->nics + rank->nic_count; nic++)
			nic_port_read_counters(set->port_of_nic[*nic], now,
			                       &snapshot->ports[set->plan->nics[*nic].port]);
	}
}

static void set_links(struct shard *shard, bool up, time_ps now)
{
	for (guint i = 0; i < shard->items->len; i++)
		nic_port_set_link(shard_port(shard, item_at(shard, i)), up, now);
}

static void command_flows(struct shard *shard, const GArray *flows,
                          const struct shard_command *command, time_ps now)
{
	for (guint i = 0; i < flows->len; i++)
		shard_command_flow(shard, g_array_index(flows, uint32_t, i), command, now);
}

void shard_execute(struct shard *shard, const struct shard_command *command, time_ps now,
                   struct snapshot *snapshot)
{
	switch (command->kind) {
	case COMMAND_REPORT_QPS:
		for (guint i = 0; i < shard->qps->len; i++)
			shard_report_qp(shard, g_array_index(shard->qps, uint32_t, i), now,
			                snapshot);
		if (shard->listed_flows)
			flow_qps_report(listed_flows_qps(shard->listed_flows), now, snapshot);
		G_GNUC_FALLTHROUGH;
	case COMMAND_REPORT:
		report(shard, now, snapshot);
		break;
	case COMMAND_CONNECT:
		shard_open_unreachable_qps(shard, now);
		G_GNUC_FALLTHROUGH;
	case COMMAND_DISCONNECT:
		shard_cm_connect(shard, command->kind == COMMAND_CONNECT, now);
		break;
	case COMMAND_OPEN_BARRIER: /* it has gone straight to the queues of openings */
		break;
	case COMMAND_STOP_WORKLOAD:
		if (shard->scheduler)
			scheduler_stop(shard->scheduler);
		shard_halt_qps(shard, now);
		if (shard->listed_flows)
			listed_flows_stop(shard->listed_flows, now);
		break;
	case COMMAND_BEGIN_FLOW_LIST:
		listed_flows_begin(shard->listed_flows, command->at);
		break;
	case COMMAND_START_LISTED_FLOWS:
		for (guint i = 0; i < shard->items->len; i++)
			listed_flows_start_at(shard->listed_flows, item_at(shard, i), command->at);
		break;
	case COMMAND_LINKS_UP:
	case COMMAND_LINKS_DOWN:
		set_links(shard, command->kind == COMMAND_LINKS_UP, now);
		break;
	case COMMAND_READ_COUNTERS:
		if (shard->set->setup.wall) {
			visit_members_qps(shard, report_qp, now, snapshot);
			report(shard, now, snapshot);
		} else {
			read_members_ports(shard, now, snapshot);
		}
		break;
	case COMMAND_CLEAR_COUNTERS:
		visit_members_qps(shard, clear_qp, now, NULL);
		break;
	case COMMAND_RESET_QPS:
	case COMMAND_RESET_FLOWS:
	case COMMAND_START_FLOWS:
	case COMMAND_STOP_FLOWS:
	case COMMAND_PAUSE_FLOWS:
	case COMMAND_SET_LOAD:
		command_flows(shard, shard->items, command, now);
		command_flows(shard, shard->set->items_for_all, command, now);
		break;
	}
}
