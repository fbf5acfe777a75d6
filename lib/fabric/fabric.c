/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the network, shares it among workers, and reports on it. */

#include "fabric/fabric.h"

#include "base/memory.h"
#include "fabric/faults.h"
#include "fabric/node_order.h"
#include "fabric/trim_checks.h"
#include "fabric/window.h"

/* A worker with so many links does not keep them in its cache. */
#define LINKS_OF_LARGE_WORKER 256

static void add_nodes(struct fabric *fabric, const struct fabric_edge *edge)
{
	const struct topology *topology = fabric->common.topology;
	const struct trim_settings *trim = &fabric->common.settings->trim;
	bool is_large = topology->link_count >= LINKS_OF_LARGE_WORKER * fabric->worker_count;
	g_autofree uint32_t *first_hosts = g_new(uint32_t, edge->shard_count);

	for (uint32_t i = 0; i < edge->shard_count; i++)
		first_hosts[i] = NO_INDEX;
	for (uint32_t host = edge->port_count; host--;) {
		fabric->hosts[host].next_of_shard = first_hosts[edge->ports[host].shard];
		first_hosts[edge->ports[host].shard] = host;
	}
	node_order_assign(fabric, edge);
	for (unsigned i = 0; i < fabric->worker_count; i++) {
		struct worker *worker = &fabric->workers[i];

		/* A trimmed frame is stored whole. */
		pool_init(&worker->pool, MAX(edge->buffer_bytes, trim->size_bytes), is_large);
		queue_store_init(&worker->store, is_large);
		wake_tree_init(&worker->wake, worker->node_count);
		worker->in_pfc = index_set_new(worker->node_count);
		worker->crossing = g_new(struct cable *, 2 * (size_t)topology->link_count);
	}
	for (uint32_t i = 0; i < edge->shard_count; i++) {
		node_at(fabric->shard_slots[i])->shard = i;
		node_at(fabric->shard_slots[i])->first_host = first_hosts[i];
	}
	for (uint32_t i = 0; i < topology_switch_count(topology); i++) {
		struct node_slot slot = fabric->switch_slots[i];
		struct frame_hooks hooks = pool_hooks(&slot.worker->pool);
		struct fabric_switch *sw = switch_new_at(&fabric->common, topology->host_count + i,
		                                         &hooks, &slot.worker->store);

		sw->unroutable = &slot.worker->unroutable;
		fabric->switches[i] = sw;
		node_at(slot)->sw = sw;
		node_at(slot)->cables =
			arena_take(&sw->store->arena, sw->port_count * sizeof(struct cable));
	}
}

static struct node_slot slot_of(const struct fabric *fabric, const struct fabric_edge *edge,
                                uint32_t node)
{
	return node < edge->port_count ? fabric->shard_slots[edge->ports[node].shard]
	                               : fabric->switch_slots[node - edge->port_count];
}

static void connect_direction(struct fabric *fabric, const struct fabric_edge *edge,
                              const struct topology_link *link, unsigned end)
{
	uint32_t from = link->node[end], to = link->node[!end];
	struct node_slot sender = slot_of(fabric, edge, from), receiver = slot_of(fabric, edge, to);
	struct fabric_switch *far = node_at(receiver)->sw, *near = node_at(sender)->sw;
	struct cable cable = {
		.inbox = far ? &far->ports[link->port[!end]].in : &fabric->hosts[to].inbox,
		.wake = wake_tree_path(&receiver.worker->wake, receiver.index),
		.arriving = far ? &far->arriving : NULL,
		.port = link->port[!end],
		.store = &receiver.worker->store,
	};
	/* A shard that is cabled to itself must not add to an inbox that it is reading. */
	bool local = sender.worker == receiver.worker && sender.index != receiver.index;

	if (near) {
		struct switch_port *port = &near->ports[link->port[end]];

		port->out = cable.out = local ? cable.inbox : &port->own_out;
		port->delay = link->delay;
		node_at(sender)->cables[link->port[end]] = cable;
	} else {
		struct host *host = &fabric->hosts[from];

		cable.out = local ? cable.inbox : &host->outbox;
		host->cable = cable;
		host->delay = link->delay;
		host->worker = sender.worker;
		direct_link_init(&host->direct, &fabric->common.topology->nodes[from],
		                 fabric->common.seed);
	}
	fabric->delays_differ |= link->delay != fabric->common.settings->link_delay;
	fabric->shortest_delay = time_min(fabric->shortest_delay, link->delay);
}

static void add_addresses(struct fabric *fabric, const struct fabric_edge *edge)
{
	struct address_table *table = address_table_new(false);

	for (uint32_t i = 0; i < edge->address_count; i++) {
		const struct fabric_address *address = &edge->addresses[i];

		address_table_add_mac(table, &address->mac, address->port);
		address_table_add_ip(table, &address->ip, &address->mac, address->vlan,
		                     address->port);
	}
	for (uint32_t i = 0; i < edge->address_count; i++)
		address_table_add_gateway(table, &edge->addresses[i].gateway);
	switch_common_set_addresses(&fabric->common, table);
}

static bool switches_fit_memory(const struct switch_common *common, GError **error)
{
	const struct topology *topology = common->topology;
	uint64_t ports = 2 * (uint64_t)topology->link_count - topology->host_count;
	bool keeps_flows =
		topology_switch_count(topology) > 1 && common->settings->balance != BALANCE_ECMP;

	return memory_check("the built-in fabric",
	                    ports * (sizeof(struct switch_port) + sizeof(struct cable) +
	                             (keeps_flows ? FLOW_SLOTS * sizeof(struct flow_slot) : 0)),
	                    error);
}

struct fabric *fabric_new(const struct fabric_settings *settings, const struct fabric_edge *edge,
                          uint64_t seed, unsigned thread_count, GError **error)
{
	struct fabric *fabric = g_new0(struct fabric, 1);

	if (!switch_common_init(&fabric->common, settings, edge->ports, edge->port_count,
	                        edge->max_frame_bytes, seed, error)) {
		g_free(fabric);
		return NULL;
	}
	if (!switches_fit_memory(&fabric->common, error) ||
	    !trim_check_size(&settings->trim, edge, error)) {
		switch_common_clear(&fabric->common);
		g_free(fabric);
		return NULL;
	}

	const struct topology *topology = fabric->common.topology;

	fabric->hosts =
		g_aligned_alloc0(edge->port_count, sizeof(struct host), _Alignof(struct host));
	fabric->switches = g_new(struct fabric_switch *, topology_switch_count(topology));
	fabric->shard_slots = g_new0(struct node_slot, edge->shard_count);
	fabric->switch_slots = g_new(struct node_slot, topology_switch_count(topology));
	fabric->worker_count = MAX(MIN(thread_count, edge->shard_count), 1);
	fabric->workers = g_aligned_alloc0(fabric->worker_count, sizeof(struct worker),
	                                   _Alignof(struct worker));
	fabric->common.pattern = edge->pattern;
	fabric->run_shard = edge->run_shard;
	fabric->prefetch_shard = edge->prefetch_shard;
	fabric->step_end = edge->step_end;
	fabric->context = edge->context;
	fabric->shortest_delay = settings->link_delay;
	add_addresses(fabric, edge);
	add_nodes(fabric, edge);
	for (uint32_t i = 0; i < 2 * topology->link_count; i++)
		connect_direction(fabric, edge, &topology->links[i / 2], i % 2);
	fabric_limit_window(fabric, TIME_NEVER);
	fabric->common.hosts = NULL;
	fabric->faults = faults_new(fabric, error);
	if (fabric->faults && fabric->worker_count > 1)
		fabric->threads =
			threads_new(fabric->worker_count, window_run_worker, fabric, error);
	if (!fabric->faults || (fabric->worker_count > 1 && !fabric->threads))
		g_clear_pointer(&fabric, fabric_free);
	return fabric;
}

void fabric_free(struct fabric *fabric)
{
	if (!fabric)
		return;
	threads_free(fabric->threads);
	faults_free(fabric->faults);
	for (uint32_t i = 0; i < topology_switch_count(fabric->common.topology); i++)
		switch_free(fabric->switches[i]);
	for (uint32_t i = 0; i < fabric->common.topology->host_count; i++) {
		struct host *host = &fabric->hosts[i];

		frame_queue_clear(&host->inbox, &host->worker->store);
		frame_queue_clear(&host->outbox, &host->worker->store);
	}
	for (unsigned i = 0; i < fabric->worker_count; i++) {
		struct worker *worker = &fabric->workers[i];

		pool_clear(&worker->pool);
		queue_store_clear(&worker->store);
		g_free(worker->nodes);
		wake_tree_clear(&worker->wake);
		index_set_clear(&worker->in_pfc);
		g_free(worker->crossing);
	}
	switch_common_clear(&fabric->common);
	g_aligned_free(fabric->workers);
	g_aligned_free(fabric->hosts);
	g_free(fabric->switches);
	g_free(fabric->shard_slots);
	g_free(fabric->switch_slots);
	g_free(fabric->deadlock);
	g_free(fabric);
}

unsigned fabric_worker_of(const struct fabric *fabric, uint32_t shard)
{
	return (unsigned)(fabric->shard_slots[shard].worker - fabric->workers);
}

bool fabric_is_empty(const struct fabric *fabric)
{
	size_t created = 0, available = 0;

	for (unsigned i = 0; i < fabric->worker_count; i++) {
		created += fabric->workers[i].pool.created;
		available += pool_available(&fabric->workers[i].pool);
	}
	return created == available;
}

void fabric_begin_traffic(struct fabric *fabric)
{
	faults_begin(fabric->faults);
	/* Ports that all look for each other at once take far more buffers than traffic does. */
	if (fabric_is_empty(fabric))
		for (unsigned i = 0; i < fabric->worker_count; i++)
			pool_empty(&fabric->workers[i].pool);
}

char *fabric_futile_fault(const struct fabric *fabric)
{
	uint32_t count = topology_switch_count(fabric->common.topology);
	char *why =
		faults_first_futile(fabric->faults) ?: trim_futile_setting(fabric->switches, count);

	if (!why && count <= 1 && fabric->common.settings->adaptive.enabled)
		return g_strdup("fabric.balance: \"adaptive\" has no effect without several "
		                "switches, as there is no choice of paths");
	return why;
}

void fabric_set_link(struct fabric *fabric, uint32_t port, bool up)
{
	window_catch_up(fabric);
	faults_set_test_port(fabric->faults, port, up);
}

unsigned fabric_hop_count(const struct fabric *fabric, uint32_t from, uint32_t to, time_ps *latency)
{
	const struct routes *routes = fabric->common.routes;
	time_ps delay = fabric->common.settings->link_delay;
	unsigned count = routes_hop_count(routes, from, to);
	bool uniform = !fabric->delays_differ || routes_have_delay(routes, from, to, delay);

	*latency = uniform ? count * delay : TIME_NEVER;
	return count;
}

time_ps fabric_least_round_trip(const struct fabric *fabric)
{
	return (topology_is_direct(fabric->common.topology) ? 2 : 4) * fabric->shortest_delay;
}

const char *fabric_deadlock(const struct fabric *fabric)
{
	return fabric->deadlock;
}

void fabric_sample(struct fabric *fabric, struct row_sink *rows)
{
	window_catch_up(fabric);
	for (uint32_t i = 0; i < topology_switch_count(fabric->common.topology); i++)
		switch_sample(fabric->switches[i], fabric->now, rows);
}

void fabric_add_drops(const struct fabric *fabric, uint64_t *drops)
{
	for (uint32_t i = 0; i < topology_switch_count(fabric->common.topology); i++)
		switch_add_drops(fabric->switches[i], drops);
}

void fabric_report(struct fabric *fabric, struct row_sink *rows)
{
	const struct topology *topology = fabric->common.topology;

	window_catch_up(fabric);
	for (uint32_t i = 0; i < topology_switch_count(topology); i++)
		switch_report(fabric->switches[i], fabric->now, rows);
	for (uint32_t i = 0; topology_is_direct(topology) && i < topology->host_count; i++)
		direct_link_report(&fabric->hosts[i].direct, topology, i, rows);
	switches_report_depths(fabric->switches, topology_switch_count(topology), rows);
	faults_report(fabric->faults, rows);
}
