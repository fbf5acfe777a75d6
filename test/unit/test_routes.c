/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "fabric/routes.h"

struct network {
	struct topology *topology;
	struct routes *routes;
};

/* `format` gives a topology, as JSON with single quotes. */
G_GNUC_PRINTF(3, 4)
static struct network network_new(uint32_t host_count, enum hash_mode hash, const char *format, ...)
{
	g_autofree struct fabric_host_port *hosts = g_new(struct fabric_host_port, host_count);
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, arguments), "'", '"');
	va_end(arguments);

	g_autoptr(json_t) json = json_loads(text, 0, NULL);
	g_autoptr(GArray) faults = g_array_new(false, false, sizeof(struct fault_settings));
	g_autoptr(GArray) rules = g_array_new(false, false, sizeof(struct ecn_rule));
	struct fabric_settings settings = {.link_delay = 1, .ecn.rules = rules, .faults = faults};

	assert_true(topology_settings_read(json, &settings.topology, NULL));
	for (uint32_t i = 0; i < host_count; i++)
		hosts[i] = (struct fabric_host_port){.name = "host", .speed_bps = 400e9};

	struct topology *topology = topology_new(&settings, hosts, host_count, NULL);

	topology_settings_clear(&settings.topology);
	assert_non_null(json);
	assert_non_null(topology);
	return (struct network){topology, routes_new(topology, hash, 1)};
}

static void network_free(struct network network)
{
	routes_free(network.routes);
	topology_free(network.topology);
}

static uint32_t peer(struct network network, uint32_t node, uint32_t port)
{
	return network.topology->nodes[node].ports[port].peer;
}

/* Host h is on switch h, whose coordinates are the bits of h. */
static void check_hypercube(struct network network, uint32_t count, unsigned width, bool reversed)
{
	for (uint32_t from = 0; from < count; from++) {
		for (uint32_t to = 0; to < count; to++) {
			uint32_t differ = from ^ to;
			uint32_t bit =
				reversed ? 1U << (g_bit_storage(differ) - 1) : differ & -differ;
			const uint16_t *ports;
			unsigned hops = routes_next_hops(network.routes, count + from, to, &ports);

			assert_int_equal(routes_hop_count(network.routes, from, to),
			                 __builtin_popcount(differ) + 1);
			assert_int_equal(hops, differ ? width : 1);
			for (unsigned i = 0; i < hops; i++)
				assert_int_equal(peer(network, count + from, ports[i]),
				                 differ ? count + (from ^ bit) : to);
		}
	}
	assert_null(routes_dependency_cycle(network.routes));
	network_free(network);
}

static void hypercube_routes_are_shortest_ordered_and_acyclic(G_GNUC_UNUSED void **state)
{
	for (unsigned dimensions = 1; dimensions <= 6; dimensions++)
		for (unsigned width = 1; width <= 3; width++)
			check_hypercube(network_new(1U << dimensions, HASH_PER_SWITCH,
			                            "{'kind': 'hypercube', 'dimensions': %u, "
			                            "'links_per_dimension': %u}",
			                            dimensions, width),
			                1U << dimensions, width, false);
}

static void hypercube_order_is_configured_and_ignores_speed(G_GNUC_UNUSED void **state)
{
	struct network network = network_new(
		8, HASH_PER_SWITCH,
		"{'kind': 'hypercube', 'dimensions': 3, 'link_gbps': [400, 100, 1],"
		" 'port_dimensions': [1, 2, 0, 0, 1, 2], 'dimension_order': [2, 1, 0]}");

	assert_int_equal(peer(network, 8, 0), 8 + 2);
	check_hypercube(network, 8, 2, true);
}

static void a_fat_tree_has_the_textbook_shape(G_GNUC_UNUSED void **state)
{
	struct network network = network_new(54, HASH_PER_SWITCH, "{'kind': 'fat_tree', 'k': 6}");

	assert_int_equal(topology_switch_count(network.topology), 5 * 6 * 6 / 4);
	for (uint32_t node = 54; node < network.topology->node_count; node++)
		assert_int_equal(network.topology->nodes[node].port_count, 6);
	for (uint32_t to = 0; to < 54; to++)
		assert_int_equal(routes_hop_count(network.routes, 0, to), to < 3   ? 1
		                                                          : to < 9 ? 3
		                                                                   : 5);
	assert_null(routes_dependency_cycle(network.routes));
	network_free(network);
}

static void ports_fill_leaves_evenly_and_rails_in_turn(G_GNUC_UNUSED void **state)
{
	static const uint32_t leaves[] = {0, 0, 0, 1, 1, 1, 2, 2, 3, 3};
	static const uint32_t rails[] = {0, 1, 0, 1, 0, 1, 2, 3, 2, 3};
	struct network clos = network_new(
		10, HASH_PER_SWITCH,
		"{'kind': 'leaf_spine', 'leaves': 4, 'spines': 2, 'oversubscription': 3}");
	struct network rail =
		network_new(10, HASH_PER_SWITCH, "{'kind': 'rail', 'rails': 2, 'groups': 2}");

	for (uint32_t host = 0; host < 10; host++) {
		assert_int_equal(peer(clos, host, 0), 10 + leaves[host]);
		assert_int_equal(peer(rail, host, 0), 10 + rails[host]);
	}
	assert_int_equal(clos.topology->links[0].speed_bps, 3 * 400e9 / 2 / 3);
	assert_int_equal(topology_switch_count(rail.topology), 4 + 3);
	network_free(clos);
	network_free(rail);
}

/* Of the 16 cores of a k = 8 tree, how many carry flows from one pod to another. */
static int cores_used(enum hash_mode mode)
{
	struct network network = network_new(128, mode, "{'kind': 'fat_tree', 'k': 8}");
	uint32_t first_core = network.topology->node_count - 16, used = 0;

	for (uint16_t hash = 0; hash < 1000; hash++) {
		uint32_t node = peer(network, 0, 0);

		while (node < first_core)
			node = peer(network, node,
			            routes_ecmp_port(network.routes, node, 127, hash));
		used |= 1U << (node - first_core);
	}
	network_free(network);
	return __builtin_popcount(used);
}

static void polarised_hashing_leaves_cores_idle(G_GNUC_UNUSED void **state)
{
	assert_int_equal(cores_used(HASH_PER_SWITCH), 16);
	assert_int_equal(cores_used(HASH_POLARISED), 4);
}

#define HOSTS 8
#define SWITCHES 20
#define FAR 1000

/* Floyd and Warshall, over the links that are up. */
static void all_distances(struct network network, const bool *down, int distance[][SWITCHES])
{
	for (int i = 0; i < SWITCHES * SWITCHES; i++)
		distance[i / SWITCHES][i % SWITCHES] = i / SWITCHES == i % SWITCHES ? 0 : FAR;
	for (uint32_t i = 0; i < network.topology->link_count - HOSTS; i++) {
		const uint32_t *ends = network.topology->links[i].node;

		for (int end = 0; end < 2 && !down[i]; end++)
			distance[ends[end] - HOSTS][ends[!end] - HOSTS] = 1;
	}
	for (int via = 0; via < SWITCHES; via++)
		for (int a = 0; a < SWITCHES; a++)
			for (int b = 0; b < SWITCHES; b++)
				distance[a][b] =
					MIN(distance[a][b], distance[a][via] + distance[via][b]);
}

static void check_hops(struct network network, const bool *down, const int *to_host, uint32_t at,
                       uint32_t host)
{
	const struct topology_node *node = &network.topology->nodes[HOSTS + at];
	const uint16_t *ports;
	unsigned count = routes_next_hops(network.routes, HOSTS + at, host, &ports), found = 0;

	for (uint32_t i = 0; i < node->port_count; i++) {
		const struct topology_port *port = &node->ports[i];

		if (port->peer == host || (port->peer >= HOSTS && !down[port->link] &&
		                           to_host[port->peer - HOSTS] == to_host[at] - 1)) {
			assert_true(found < count);
			assert_int_equal(ports[found++], i);
		}
	}
	assert_int_equal(found, count);
}

static void repaired_routes_are_the_shortest_paths_that_remain(G_GNUC_UNUSED void **state)
{
	struct network network =
		network_new(HOSTS, HASH_PER_SWITCH, "{'kind': 'fat_tree', 'k': 4}");
	struct random random = random_stream(1, 0);
	int distance[SWITCHES][SWITCHES];
	bool down[32] = {0};

	for (int step = 0; step < 500; step++) {
		uint32_t link = random_next(&random) % 32;

		down[link] = random_unit(&random) < 0.35;
		routes_set_link(network.routes, link, !down[link]);
		all_distances(network, down, distance);
		for (uint32_t host = 0; host < HOSTS; host++)
			for (uint32_t at = 0; at < SWITCHES; at++)
				check_hops(network, down, distance[host], at, host);
	}
	network_free(network);
}

static void a_ring_has_a_dependency_cycle_until_it_is_cut(G_GNUC_UNUSED void **state)
{
	struct network network = network_new(
		5, HASH_PER_SWITCH,
		"{'kind': 'graph', 'switches': ['a', 'b', 'c', 'd', 'e'], 'links': ["
		"{'from': 'a', 'to': 'b'}, {'from': 'b', 'to': 'c'}, {'from': 'c', 'to': 'd'},"
		"{'from': 'd', 'to': 'e'}, {'from': 'e', 'to': 'a', 'from_port': 7}]}");
	g_autofree char *cycle = routes_dependency_cycle(network.routes);

	assert_string_equal(
		cycle, "a port 1 to b, b port 2 to c, c port 2 to d, d port 2 to e, e port 7 to a");
	routes_set_link(network.routes, 2, false);
	assert_null(routes_dependency_cycle(network.routes));
	network_free(network);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hypercube_routes_are_shortest_ordered_and_acyclic),
		cmocka_unit_test(hypercube_order_is_configured_and_ignores_speed),
		cmocka_unit_test(a_fat_tree_has_the_textbook_shape),
		cmocka_unit_test(ports_fill_leaves_evenly_and_rails_in_turn),
		cmocka_unit_test(polarised_hashing_leaves_cores_idle),
		cmocka_unit_test(repaired_routes_are_the_shortest_paths_that_remain),
		cmocka_unit_test(a_ring_has_a_dependency_cycle_until_it_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
