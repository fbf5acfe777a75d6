/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/ecmp_routes.h"

#include "fabric/routes.h"
#include "plan/fabric_port.h"

struct ecmp_routes {
	struct topology *topology;
	struct routes *routes;
	GString *text;
};

struct ecmp_routes *ecmp_routes_new(const struct qp_map *qp_map, const struct testbed *testbed)
{
	const struct plan *plan = qp_map->plan;

	if (testbed->devices || testbed->fabric->balance != BALANCE_ECMP)
		return NULL;

	g_autofree struct fabric_host_port *hosts =
		g_new(struct fabric_host_port, plan->port_count);

	for (uint32_t port = 0; port < plan->port_count; port++)
		hosts[port] = plan_fabric_port(&plan->ports[port]);

	struct ecmp_routes routes = {
		.topology = topology_new(testbed->fabric, hosts, plan->port_count, NULL)};

	if (!routes.topology)
		return NULL;
	routes.routes = routes_new(routes.topology, testbed->fabric->hash, qp_map->seed);
	routes.text = g_string_new(NULL);
	return g_memdup2(&routes, sizeof(routes));
}

void ecmp_routes_free(struct ecmp_routes *routes)
{
	if (!routes)
		return;
	routes_free(routes->routes);
	topology_free(routes->topology);
	g_string_free(routes->text, true);
	g_free(routes);
}

void ecmp_routes_widths(const struct ecmp_routes *routes, uint32_t from, uint32_t to,
                        const uint16_t *hashes, uint32_t count, GArray *widths)
{
	const struct topology *topology = routes->topology;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	g_array_set_size(widths, 0);
	for (uint32_t i = 0; i < count; i++) {
		const struct topology_port *port = &topology->nodes[from].ports[0];

		for (guint hop = 0; port; hop++) {
			uint32_t node = port->peer;
			uint32_t egress =
				topology_is_switch(topology, node)
					? routes_ecmp_port(routes->routes, node, to, hashes[i])
					: NO_INDEX;

			if (hop == widths->len)
				g_array_append_vals(widths, &(uint32_t){0}, 1);
			g_array_index(widths, uint32_t, hop) +=
				g_hash_table_add(seen, (void *)port);
			port = egress == NO_INDEX ? NULL : &topology->nodes[node].ports[egress];
		}
	}
}

const char *ecmp_routes_text(struct ecmp_routes *routes, uint32_t from, uint32_t to, uint16_t hash)
{
	const struct topology *topology = routes->topology;
	GString *text = g_string_truncate(routes->text, 0);
	uint32_t node = topology->nodes[from].ports[0].peer;

	while (topology_is_switch(topology, node)) {
		uint32_t egress = routes_ecmp_port(routes->routes, node, to, hash);

		if (egress == NO_INDEX)
			return NULL;
		if (text->len)
			g_string_append_c(text, ',');
		g_string_append(text, topology->nodes[node].name);
		node = topology->nodes[node].ports[egress].peer;
	}
	return text->len ? text->str : NULL;
}
