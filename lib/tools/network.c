/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/network.h"

#include "base/text.h"
#include "plan/fabric_port.h"
#include "report/outcome.h"

static struct topology *build_topology(const struct network *network, GError **error)
{
	const struct plan *plan = network->plan;
	g_autofree struct fabric_host_port *hosts =
		g_new(struct fabric_host_port, plan->port_count);

	for (uint32_t p = 0; p < plan->port_count; p++)
		hosts[p] = plan_fabric_port(&plan->ports[p]);
	return topology_new(network->settings, hosts, plan->port_count, error);
}

struct network *network_new(const struct plan *plan, const struct testbed *testbed, uint64_t seed,
                            GError **error)
{
	struct network *network = g_new(struct network, 1);

	*network = (struct network){plan, testbed->fabric,
	                            .warnings = g_ptr_array_new_with_free_func(g_free)};
	messages_append(network->warnings, plan->warnings);
	if (!testbed->fabric) {
		network->settings = network->default_settings = fabric_settings_read(NULL, NULL);
		network_warn(network, "the testbed has no `fabric` to describe the network, so one "
		                      "switch is assumed");
	}
	network->topology = build_topology(network, error);
	if (!network->topology || !qp_map_build(plan, seed, &network->qp_map, error)) {
		network_free(network);
		return NULL;
	}
	network->routes = routes_new(network->topology, network->settings->hash, seed);
	network->reach = g_new0(float, network->topology->node_count);
	return network;
}

void network_free(struct network *network)
{
	qp_map_clear(&network->qp_map);
	g_clear_pointer(&network->routes, routes_free);
	g_clear_pointer(&network->topology, topology_free);
	g_clear_pointer(&network->default_settings, fabric_settings_free);
	g_ptr_array_unref(network->warnings);
	g_free(network->reach);
	g_free(network);
}

void network_warn(struct network *network, const char *format, ...)
{
	char *warning;

	FORMATTED(warning, format);
	g_ptr_array_add(network->warnings, warning);
}

double *network_capacities(const struct network *network)
{
	uint32_t channels = 2 * network->topology->link_count;
	double *capacities = g_new(double, channels);

	for (uint32_t c = 0; c < channels; c++)
		capacities[c] = channel_link(network, c)->speed_bps / 8;
	/* Pauses hold the link into a slow receiver to the rate at which it drains. */
	for (uint32_t port = 0; port < network->plan->port_count; port++) {
		double drain_bps = network->plan->ports[port].settings.slow_receiver.drain_bps;
		uint32_t inward = topology_channel(network->topology, port, 0) ^ 1;

		if (drain_bps > 0)
			capacities[inward] = MIN(capacities[inward], drain_bps / 8);
	}
	return capacities;
}

static uint32_t channel_end(const struct network *network, uint32_t channel)
{
	return channel_link(network, channel)->node[1 - channel % 2];
}

static void add_hop(struct network *network, GArray *hops, uint32_t node, uint32_t port,
                    float share)
{
	struct hop hop = {topology_channel(network->topology, node, port), share};

	network->reach[channel_end(network, hop.channel)] += share;
	g_array_append_val(hops, hop);
}

bool network_trace(struct network *network, uint32_t from_nic, uint32_t to_nic,
                   uint16_t udp_source_port, GArray *hops, GError **error)
{
	const struct plan_nic *from = &network->plan->nics[from_nic];
	const struct plan_nic *to = &network->plan->nics[to_nic];
	uint16_t hash = flow_hash(&from->settings.ip, &to->settings.ip, PROTOCOL_UDP,
	                          udp_source_port, ROCE_UDP_PORT);

	if (!routes_have_path(network->routes, from->port, to->port))
		return input_error(error, "fabric.topology: no path leads from port %s to port %s",
		                   network->plan->ports[from->port].name,
		                   network->plan->ports[to->port].name);
	g_array_set_size(hops, 0);
	add_hop(network, hops, from->port, 0, 1);
	/* Breadth first, so all of a sprayed flow has reached a switch when its turn comes. */
	for (guint h = 0; h < hops->len; h++) {
		uint32_t node = channel_end(network, g_array_index(hops, struct hop, h).channel);
		float share = network->reach[node];
		const uint16_t *ports;

		network->reach[node] = 0;
		if (share == 0 || !topology_is_switch(network->topology, node))
			continue;
		if (!network_sprays(network)) {
			add_hop(network, hops, node,
			        routes_ecmp_port(network->routes, node, to->port, hash), share);
			continue;
		}

		unsigned count = routes_next_hops(network->routes, node, to->port, &ports);

		for (unsigned p = 0; p < count; p++)
			add_hop(network, hops, node, ports[p], share / (float)count);
	}
	return true;
}

bool network_trace_qp(struct network *network, uint32_t qp, GArray *hops, GError **error)
{
	const struct qp_map *qp_map = &network->qp_map;

	return network_trace(network, qp_map_nic(qp_map, qp),
	                     qp_map_nic(qp_map, qp_map_peer(qp_map, qp)),
	                     qp_map_settings(qp_map, qp).udp_source_port, hops, error);
}

struct link_end channel_start(const struct network *network, uint32_t channel)
{
	const struct topology_link *link = channel_link(network, channel);
	const struct topology_node *node = &network->topology->nodes[link->node[channel % 2]];

	return (struct link_end){node->name, node->ports[link->port[channel % 2]].number};
}

void channel_describe(const struct network *network, uint32_t channel, struct rows *rows)
{
	struct link_end from = channel_start(network, channel);
	struct link_end to = channel_start(network, channel ^ 1);

	rows_extend(rows, ROW(text_cell("from", from.node), int_cell("from_port", from.port),
	                      text_cell("to", to.node), int_cell("to_port", to.port)));
}
