/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/ecn_rules.h"
#include "fabric/switch/adaptive.h"
#include "fabric/trim_checks.h"

/* The defaults for a 400G port, which scale with its speed. */
#define REFERENCE_BPS 400e9
#define BUFFER_BYTES (64 << 20)
#define KMIN_BYTES 800000
#define KMAX_BYTES 3200000
#define LEAST_BUFFER_BYTES (256 << 10)

/* Keeps the switches' random streams apart from those of the NICs. */
#define RANDOM_STREAMS (UINT64_C(0xfab) << 48)

bool switch_common_init(struct switch_common *common, const struct fabric_settings *settings,
                        const struct fabric_host_port *hosts, uint32_t host_count,
                        uint32_t max_frame_bytes, uint64_t seed, GError **error)
{
	if (!trim_check_priorities(settings, hosts, host_count, error))
		return false;
	*common = (struct switch_common){
		.settings = settings,
		.topology = topology_new(settings, hosts, host_count, error),
		.hosts = hosts,
		.max_frame_bytes = max_frame_bytes,
		.seed = seed,
	};
	if (!common->topology)
		return false;
	common->routes = routes_new(common->topology, settings->hash, seed);
	for (uint32_t i = 0; i < host_count; i++) {
		common->any_host_has_pfc |= hosts[i].pfc;
		common->any_host_has_telemetry |= hosts[i].telemetry;
	}
	return true;
}

void switch_common_set_addresses(struct switch_common *common, struct address_table *table)
{
	const GArray *gateways = common->settings->gateways;

	common->addresses = table;
	for (unsigned i = 0; i < gateways->len; i++)
		address_table_add_gateway(table, &g_array_index(gateways, struct ip_addr, i));
}

void switch_common_clear(struct switch_common *common)
{
	address_table_free(common->addresses);
	routes_free(common->routes);
	topology_free(common->topology);
}

static uint64_t written_or(uint64_t setting, uint64_t otherwise)
{
	return setting != BYTES_BY_SPEED ? setting : otherwise;
}

static uint64_t scaled(uint64_t reference_bytes, double speed_bps)
{
	return (uint64_t)((double)reference_bytes * speed_bps / REFERENCE_BPS);
}

/*
 * What can still come after a pause is called for: a round trip of the line, the frame that crossed
 * the threshold, one that the pause waits behind, the pause itself, and one just begun by the peer.
 */
static uint64_t headroom_for(const struct topology_link *link, uint32_t max_frame_bytes)
{
	return (uint64_t)(2.0 * (double)link->delay * link->speed_bps / (8.0 * PS_PER_S)) +
	       4 * (uint64_t)frame_wire_bytes(max_frame_bytes);
}

/* A default threshold gives way to the other one, if that is written out. */
void switch_set_ecn(struct fabric_switch *sw, uint32_t index)
{
	const struct ecn_settings *ecn = &sw->settings->ecn;
	struct switch_port *port = &sw->ports[index];
	const struct topology *topology = sw->common->topology;
	struct ecn_curve curve = ecn_curve_of(ecn, topology, sw->node, index);
	double speed_bps = topology->links[topology->nodes[sw->node].ports[index].link].speed_bps;

	curve.kmin_bytes =
		written_or(curve.kmin_bytes, MIN(scaled(KMIN_BYTES, speed_bps), curve.kmax_bytes));
	curve.kmax_bytes =
		written_or(curve.kmax_bytes, MAX(scaled(KMAX_BYTES, speed_bps), curve.kmin_bytes));
	port->ecn = curve;
	port->inspected_from = ecn->priorities ? curve.kmin_bytes + 1 : UINT64_MAX;
	if (sw->has_telemetry)
		port->inspected_from = 0;
}

static void init_port(struct fabric_switch *sw, uint32_t index)
{
	const struct switch_common *common = sw->common;
	const struct fabric_settings *settings = sw->settings;
	const struct topology_port *cable = &common->topology->nodes[sw->node].ports[index];
	const struct topology_link *link = &common->topology->links[cable->link];
	struct switch_port *port = &sw->ports[index];

	port->faces_host = !topology_is_switch(common->topology, cable->peer);
	if (port->faces_host ? common->hosts[cable->peer].pfc : common->any_host_has_pfc)
		port->lossless = settings->pfc.priorities;
	if (sw->among_others && settings->balance != BALANCE_ECMP)
		port->flows = g_new0(struct flow_slot, FLOW_SLOTS);
	port->out = &port->own_out;
	port->pause.timer = port->pause.refresh_at = TIME_NEVER;
	port->headroom_bytes = written_or(settings->pfc.headroom_bytes,
	                                  headroom_for(link, common->max_frame_bytes));
	switch_set_speed(sw, index, link->speed_bps);
	switch_set_loss(sw, index, link->loss);
	switch_set_ecn(sw, index);
}

/* A port's streams follow from what it is cabled to, as its index shifts when links are added. */
static void seed_ports(struct fabric_switch *sw)
{
	const struct topology_node *nodes = sw->common->topology->nodes, *own = &nodes[sw->node];
	g_autoptr(GHashTable) links_to = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < sw->port_count; i++) {
		struct switch_port *port = &sw->ports[i];
		const struct topology_node *peer = &nodes[own->ports[i].peer];
		uint64_t key = peer->key;

		if (!port->faces_host) {
			guint parallel = GPOINTER_TO_UINT(g_hash_table_lookup(links_to, peer)) + 1;

			g_hash_table_insert(links_to, (void *)peer, GUINT_TO_POINTER(parallel));
			key = hash_mix(hash_mix(hash_mix(parallel) + own->key) + peer->key);
		}
		port->ingress_random = random_stream(sw->common->seed, RANDOM_STREAMS + 2 * key);
		port->egress_random = random_stream(sw->common->seed, RANDOM_STREAMS + 2 * key + 1);
		port->identity = hash_mix(port->ingress_random.state);
	}
}

struct fabric_switch *switch_new_at(const struct switch_common *common, uint32_t node,
                                    const struct frame_hooks *hooks, struct queue_store *store)
{
	const struct fabric_settings *settings = common->settings;
	uint32_t count = common->topology->nodes[node].port_count;
	struct fabric_switch *sw = arena_take(&store->arena, sizeof(*sw));
	double fastest = 0;

	*sw = (struct fabric_switch){
		.ports = arena_take(&store->arena, count * sizeof(struct switch_port)),
		.arriving = index_set_new(count),
		.active = index_set_new(count),
		.sent = index_set_new(count),
		.port_count = count,
		.node = node,
		.index = node - common->topology->host_count,
		.among_others = topology_switch_count(common->topology) > 1,
		.has_telemetry = common->any_host_has_telemetry,
		.trims_by_depth = settings->trim.last_hop_at_bytes != TRIM_WHEN_FULL,
		.xon_offset_bytes =
			written_or(settings->pfc.xon_offset_bytes,
	                           2 * (uint64_t)frame_counted_bytes(common->max_frame_bytes)),
		.next_sample = TIME_NEVER,
		.settings = settings,
		.common = common,
		.store = store,
		.hooks = *hooks,
	};
	event_heap_init(&sw->events, 2 * count);
	for (uint32_t i = 0; i < count; i++) {
		init_port(sw, i);
		fastest = MAX(fastest, sw->ports[i].speed_bps);
	}
	seed_ports(sw);
	if (sw->among_others && settings->adaptive.enabled)
		adaptive_init(sw);
	sw->buffer_bytes = written_or(settings->buffer_bytes,
	                              MAX(scaled(BUFFER_BYTES, fastest), LEAST_BUFFER_BYTES));
	return sw;
}

void switch_set_speed(struct fabric_switch *sw, uint32_t port, double speed_bps)
{
	sw->ports[port].speed_bps = speed_bps;
	sw->ports[port].rate = byte_time_at(speed_bps);
}

void switch_set_loss(struct fabric_switch *sw, uint32_t index, double loss)
{
	struct switch_port *port = &sw->ports[index];

	port->link_loss = loss;
	port->impaired = port->down || loss || sw->settings->loss;
	sw->any_impaired |= port->down || loss;
}

static void release_all(const struct fabric_switch *sw, struct frame_queue *queue)
{
	for (const struct frame *frame = queue->head; frame != queue->tail; frame++)
		switch_release(sw, frame);
	frame_queue_clear(queue, sw->store);
}

void switch_free(struct fabric_switch *sw)
{
	if (!sw)
		return;
	for (uint32_t i = 0; i < sw->port_count; i++) {
		struct switch_port *port = &sw->ports[i];

		release_all(sw, &port->in);
		release_all(sw, &port->own_out);
		for (unsigned priority = 0; priority < PRIORITIES; priority++)
			release_all(sw, &port->queues[priority].frames);
		g_free(port->flows);
	}
	if (sw->drops)
		g_tree_unref(sw->drops);
	event_heap_clear(&sw->events);
	frame_queue_clear(&sw->to_trim, sw->store);
	g_free(sw->loads);
	index_set_clear(&sw->arriving);
	index_set_clear(&sw->active);
	index_set_clear(&sw->sent);
	if (!sw->own_common)
		return;

	g_autofree struct queue_store *store = sw->store;

	switch_common_clear(sw->own_common);
	g_free(sw->own_common);
	queue_store_clear(store);
}
