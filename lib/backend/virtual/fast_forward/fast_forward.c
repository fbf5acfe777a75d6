/* SPDX-License-Identifier: BSD-3-Clause */
/* What the backend and the ports tell fast-forward. */

#include "backend/virtual/fast_forward/fast_forward.h"

#include "backend/virtual/fast_forward/flow_group.h"
#include "backend/virtual/fast_forward/grouping.h"
#include "base/compiler.h"
#include "base/index.h"
#include "fabric/management.h"

/* A port has more to send than it had. */
struct news {
	time_ps time;
	uint64_t frames;
	uint32_t port;
	struct skippable flow; /* with no `ops` unless it is a flow that was not tracked */
};

/* On a worker's thread. */
static void sender_woke(struct nic_watcher *watcher, struct nic_qp *qp, uint64_t frames,
                        time_ps now)
{
	struct watched_port *port = CONTAINER_OF(watcher, struct watched_port, watcher);
	struct news news = {.time = now, .frames = frames, .port = port->index};

	if (qp)
		skippable_from_qp(qp, &news.flow);
	g_array_append_val(port->news, news);
}

static bool may_be_multipath(const struct fabric *fabric, const struct plan *plan)
{
	for (uint32_t i = 0; i < plan->raw_flow_count; i++)
		if (plan->raw_flows[i].field_count)
			return true;
	for (uint32_t i = 0; i < plan->port_count; i++)
		if (plan->ports[i].settings.roce.mrc)
			return true;
	return fabric_moves_flows(fabric);
}

struct fast_forward *fast_forward_new(const struct fast_forward_setup *setup)
{
	struct fast_forward *forward = g_new(struct fast_forward, 1);
	uint32_t channels = 2 * fabric_topology(setup->fabric)->link_count;
	uint32_t resources = setup->plan->port_count + channels;

	*forward = (struct fast_forward){
		.fabric = setup->fabric,
		.ports = g_new0(struct watched_port, setup->plan->port_count),
		.port_count = setup->plan->port_count,
		.samples_queues = setup->samples_queues,
		.is_multipath = may_be_multipath(setup->fabric, setup->plan),
		.news = g_new(GArray *, setup->worker_count),
		.worker_count = setup->worker_count,
		.routing_epoch = 1,
		.usual_step = fabric_longest_step(setup->fabric),
		.next_fault = TIME_NEVER,
		.ungrouped = g_array_new(false, false, sizeof(struct tracked_flow)),
		.regroup_at = TIME_NEVER,
		.owners = g_new0(struct flow_group *, resources),
		.first_users = g_new(uint32_t, resources),
		.loads = g_new0(double, channels),
	};
	for (unsigned i = 0; i < setup->worker_count; i++)
		forward->news[i] = g_array_new(false, false, sizeof(struct news));
	for (uint32_t i = 0; i < resources; i++)
		forward->first_users[i] = NO_INDEX;
	return forward;
}

void fast_forward_free(struct fast_forward *forward)
{
	if (!forward)
		return;
	grouping_clear(forward);
	for (unsigned i = 0; i < forward->worker_count; i++)
		g_array_unref(forward->news[i]);
	g_array_unref(forward->ungrouped);
	g_free(forward->news);
	g_free(forward->ports);
	g_free(forward->owners);
	g_free(forward->first_users);
	g_free(forward->loads);
	g_free(forward);
}

void fast_forward_add_port(struct fast_forward *forward, uint32_t port, uint32_t shard,
                           struct nic_port *nic, struct raw_flows *raw)
{
	forward->ports[port] = (struct watched_port){
		.watcher = {sender_woke},
		.nic = nic,
		.raw = raw,
		.news = forward->news[fabric_worker_of(forward->fabric, shard)],
		.index = port,
		.shard = shard,
		.captures = forward->ports[port].captures,
	};
	nic_port_watch(nic, &forward->ports[port].watcher);
}

time_ps fast_forward_deadline(const struct fast_forward *forward)
{
	return time_min(heap_earliest(&forward->groups), forward->regroup_at);
}

bool fast_forward_holds_flows(const struct fast_forward *forward)
{
	return forward->flows_held;
}

static int by_time_and_port(const void *a, const void *b)
{
	const struct news *left = a, *right = b;

	if (left->time != right->time)
		return left->time > right->time ? 1 : -1;
	return compare_indexes(&left->port, &right->port);
}

static void take_news(struct fast_forward *forward)
{
	GArray *all = forward->news[0];

	for (unsigned i = 1; i < forward->worker_count; i++) {
		g_array_append_vals(all, forward->news[i]->data, forward->news[i]->len);
		g_array_set_size(forward->news[i], 0);
	}
	if (!all->len)
		return;
	g_array_sort(all, by_time_and_port);
	for (guint i = 0; i < all->len; i++) {
		const struct news *news = &g_array_index(all, struct news, i);

		if (news->flow.ops)
			grouping_add(forward,
			             &(struct tracked_flow){.flow = news->flow, .port = news->port},
			             news->frames, news->time);
		else
			grouping_renew(forward, news->port, news->frames, news->time);
	}
	g_array_set_size(all, 0);
}

void fast_forward_run(struct fast_forward *forward)
{
	if (fabric_now(forward->fabric) > forward->next_fault)
		fast_forward_interrupt_all(forward);
	forward->next_fault = fabric_next_fault(forward->fabric);
	take_news(forward);
	grouping_run(forward);
}

void fast_forward_settle(struct fast_forward *forward, uint32_t port)
{
	struct flow_group *group = forward->owners[port];
	time_ps now = fabric_now(forward->fabric);

	if (!group || group->settled_at == now)
		return;
	group->settled_at = now;
	flow_group_settle(forward, group);
}

void fast_forward_interrupt(struct fast_forward *forward, uint32_t port)
{
	struct flow_group *group = forward->owners[port];

	/* A large group that is draining would otherwise be run once for each of its ports. */
	if (group &&
	    (group->phase != GROUP_HOLDS || group->resume_at > fabric_now(forward->fabric)))
		grouping_interrupt(forward, group);
}

void fast_forward_interrupt_all(struct fast_forward *forward)
{
	grouping_interrupt_all(forward);
	forward->routing_epoch++;
}

void fast_forward_find_raw_flows(struct fast_forward *forward, uint32_t port)
{
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct skippable));
	time_ps now = fabric_now(forward->fabric);

	skippables_from_raw_flows(forward->ports[port].raw, forward->ports[port].nic, now, found);
	for (guint i = 0; i < found->len; i++)
		grouping_add(
			forward,
			&(struct tracked_flow){.flow = g_array_index(found, struct skippable, i),
		                               .port = port},
			UINT64_MAX, now);
	grouping_renew(forward, port, UINT64_MAX, now);
}

void fast_forward_set_capture(struct fast_forward *forward, uint32_t port, bool captures)
{
	fast_forward_interrupt(forward, port);
	forward->ports[port].captures = captures;
	grouping_renew(forward, port, UINT64_MAX, fabric_now(forward->fabric));
}

uint64_t fast_forward_frames_skipped(const struct fast_forward *forward)
{
	return forward->frames_skipped;
}
