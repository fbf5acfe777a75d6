/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology.h"

#include <inttypes.h>

#include "base/random.h"
#include "fabric/ecn_rules.h"
#include "fabric/fault_list.h"
#include "fabric/routing/routing.h"
#include "fabric/topology/kinds.h"

/* Of all switches' routing tables together. */
#define MAX_ROUTES (1 << 24)

static bool build_single(struct builder *builder, G_GNUC_UNUSED GError **error)
{
	builder_add_switch(builder, 1, g_strdup("switch"), NULL);
	builder_fill_edges(builder, 1);
	return true;
}

static bool build_cables(struct builder *builder, GError **error)
{
	const struct fabric_host_port *hosts = builder->hosts;
	uint32_t count = builder->topology->host_count;

	if (count % 2)
		return input_error(error,
		                   TOPOLOGY_PATH ": cables join the config's ports in pairs, which "
		                                 "leaves port %s with no partner",
		                   hosts[count - 1].name);
	builder->hosts_are_cabled = true;
	for (uint32_t i = 0; i < count; i += 2) {
		if (!G_APPROX_VALUE(hosts[i].speed_bps, hosts[i + 1].speed_bps, 1))
			return input_error(
				error,
				TOPOLOGY_PATH
				": a cable cannot join port %s at %g Gb/s to port %s at %g Gb/s",
				hosts[i].name, hosts[i].speed_bps / 1e9, hosts[i + 1].name,
				hosts[i + 1].speed_bps / 1e9);
		builder_connect(builder, i, i + 1, 1, hosts[i].speed_bps);
	}
	return true;
}

static topology_kind_fn *const kind_builders[] = {
	[TOPOLOGY_SINGLE] = build_single,       [TOPOLOGY_LEAF_SPINE] = build_leaf_spine,
	[TOPOLOGY_FAT_TREE] = build_fat_tree,   [TOPOLOGY_RAIL] = build_rail,
	[TOPOLOGY_HYPERCUBE] = build_hypercube, [TOPOLOGY_GRAPH] = build_graph,
	[TOPOLOGY_FILE] = build_file,           [TOPOLOGY_CABLE] = build_cables,
};

static void add_link(struct topology *topology, const struct cable_plan *cable, time_ps delay,
                     uint32_t *highest)
{
	struct topology_link *link = &topology->links[topology->link_count];

	*link = (struct topology_link){.speed_bps = cable->speed_bps,
	                               .delay = cable->delay ? cable->delay : delay,
	                               .loss = cable->loss};
	for (unsigned end = 0; end < 2; end++) {
		link->node[end] = cable->node[end];
		link->port[end] = topology->nodes[cable->node[end]].port_count++;
	}
	for (unsigned end = 0; end < 2; end++) {
		uint32_t node = cable->node[end];
		uint32_t number = cable->number[end] ? cable->number[end] : ++highest[node];

		topology->nodes[node].ports[link->port[end]] = (struct topology_port){
			topology->link_count, link->node[!end], link->port[!end], number};
	}
	topology->link_count++;
}

/* Turn the cables into links and ports. Test ports take the numbers after the switches' own. */
static void make_links(struct builder *builder, time_ps delay)
{
	struct topology *topology = builder->topology;
	g_autofree uint32_t *counts = g_new0(uint32_t, topology->node_count);
	g_autofree uint32_t *highest = g_new0(uint32_t, topology->node_count);

	for (uint32_t host = 0; !builder->hosts_are_cabled && host < topology->host_count; host++)
		builder_connect(builder, host, builder->switch_of_host[host], 1,
		                builder->hosts[host].speed_bps);

	const struct cable_plan *cables = (void *)builder->cables->data;

	for (uint32_t i = 0; i < 2 * builder->cables->len; i++) {
		uint32_t node = cables[i / 2].node[i % 2];

		counts[node]++;
		highest[node] = MAX(highest[node], cables[i / 2].number[i % 2]);
	}
	for (uint32_t node = 0; node < topology->node_count; node++)
		topology->nodes[node].ports = g_new(struct topology_port, counts[node]);
	topology->links = g_new(struct topology_link, builder->cables->len);
	for (uint32_t i = 0; i < builder->cables->len; i++)
		add_link(topology, &cables[i], delay, highest);
}

/* Labels that are numbered after the prefix, from `first`, have the keys 0, 1 and so on. */
static uint64_t key_of_label(const char *label, const char *prefix, unsigned first)
{
	guint64 key = 0;

	if (g_str_has_prefix(label, prefix) &&
	    g_ascii_string_to_unsigned(label + strlen(prefix), 10, first, UINT32_MAX, &key, NULL))
		return key - first;
	for (; *label; label++)
		key = hash_mix(key + (uint8_t)*label);
	return key;
}

/* No switch can be added to a fat tree or a hypercube, so there a switch's place is its key. */
static void set_keys(struct topology *topology, const struct fabric_host_port *hosts,
                     enum topology_kind kind)
{
	bool by_place = kind == TOPOLOGY_FAT_TREE || topology->dimensions.count;

	for (uint32_t i = 0; i < topology->node_count; i++) {
		struct topology_node *node = &topology->nodes[i];

		if (!topology_is_switch(topology, i))
			node->key = hosts[i].location ? key_of_label(hosts[i].location, "", 1) : i;
		else
			node->key = by_place ? i - topology->host_count
			                     : key_of_label(node->name, "leaf", 0);
	}
}

static bool check(const struct topology *topology, GError **error)
{
	uint64_t edges = 0;

	for (uint32_t i = topology->host_count; i < topology->node_count; i++) {
		const struct topology_node *node = &topology->nodes[i];

		if (node->port_count > TOPOLOGY_MAX_PORTS)
			return input_error(error,
			                   TOPOLOGY_PATH ": %s has %u ports; the limit is %d",
			                   node->name, node->port_count, TOPOLOGY_MAX_PORTS);
		edges += node->port_count &&
		         !topology_is_switch(topology, node->ports[node->port_count - 1].peer);
	}
	if (edges * topology_switch_count(topology) > MAX_ROUTES)
		return input_error(error,
		                   TOPOLOGY_PATH ": %u switches, of which %" PRIu64
		                                 " have test ports, need too many routes; switches "
		                                 "times edge switches must be at most %d",
		                   topology_switch_count(topology), edges, MAX_ROUTES);
	return !topology->routing->check || topology->routing->check(topology, error);
}

/* Here, so that a command that runs nothing refuses them too. */
static bool check_faults(const struct topology *topology, const GArray *faults, GError **error)
{
	g_autoptr(GArray) list = fault_list_new(topology, faults, error);

	return list;
}

struct topology *topology_new(const struct fabric_settings *settings,
                              const struct fabric_host_port *hosts, uint32_t host_count,
                              GError **error)
{
	if (host_count > TOPOLOGY_MAX_HOSTS) {
		input_error(error, "fabric: %u ports are too many; the limit is %d", host_count,
		            TOPOLOGY_MAX_HOSTS);
		return NULL;
	}

	struct topology *topology = g_new0(struct topology, 1);
	g_autoptr(GArray) cables = g_array_new(false, false, sizeof(struct cable_plan));
	g_autofree uint32_t *switch_of_host = g_new(uint32_t, host_count);
	struct builder builder = {
		.topology = topology,
		.settings = &settings->topology,
		.hosts = hosts,
		.host_bps = MIN_LINK_GBPS * 1e9,
		.nodes = g_array_new(false, false, sizeof(struct topology_node)),
		.cables = cables,
		.switch_of_host = switch_of_host,
	};

	topology->host_count = host_count;
	topology->dimensions = settings->topology.dimensions;
	topology->routing = topology->dimensions.count ? &hypercube_routing : &shortest_routing;
	topology->hosts_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	topology->switches_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (uint32_t i = 0; i < host_count; i++) {
		struct topology_node node = {.name = g_strdup(hosts[i].name)};

		g_array_append_val(builder.nodes, node);
		g_hash_table_insert(topology->hosts_by_name, node.name, GUINT_TO_POINTER(i + 1));
		builder.host_bps = MAX(builder.host_bps, hosts[i].speed_bps);
	}

	bool laid_out = kind_builders[settings->topology.kind](&builder, error);

	topology->node_count = builder.nodes->len;
	topology->nodes = (void *)g_array_free(builder.nodes, false);
	set_keys(topology, hosts, settings->topology.kind);
	if (laid_out)
		make_links(&builder, settings->link_delay);
	if (!laid_out || !check(topology, error) ||
	    !check_faults(topology, settings->faults, error) ||
	    !ecn_rules_check(&settings->ecn, topology, error))
		g_clear_pointer(&topology, topology_free);
	return topology;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	for (uint32_t i = 0; i < topology->node_count; i++) {
		g_free(topology->nodes[i].name);
		g_free(topology->nodes[i].coordinates);
		g_free(topology->nodes[i].ports);
	}
	g_hash_table_destroy(topology->hosts_by_name);
	g_hash_table_destroy(topology->switches_by_name);
	g_free(topology->nodes);
	g_free(topology->links);
	g_free(topology);
}
