/* SPDX-License-Identifier: BSD-3-Clause */
/* The views of the cabling and its routes. */

#include "base/units.h"
#include "coll/channel_map.h"
#include "tools/topo/views.h"

/* For ranks that the workload does not connect: the first of RoCEv2's usual source ports. */
#define SAMPLE_UDP_PORT 49152

static void add_switches(const struct topology *topology, struct rows *rows)
{
	for (uint32_t n = topology->host_count; n < topology->node_count; n++) {
		const struct topology_node *node = &topology->nodes[n];

		rows_add(rows, ROW(text_cell("name", node->name), int_cell("tier", node->tier),
		                   int_cell("ports", node->port_count),
		                   text_cell("coordinates", node->coordinates)));
	}
}

GArray *list_nic_uses(const struct plan *plan)
{
	g_autofree bool *used = g_new0(bool, plan->nic_count);
	GArray *uses = g_array_new(false, false, sizeof(struct nic_use));

	for (uint32_t r = 0; r < plan->workload.rank_count; r++) {
		const struct rank *rank = &plan->workload.ranks[r];

		for (uint32_t n = 0; n < rank->nic_count; n++) {
			struct nic_use use = {&plan->nics[rank->nics[n]], rank};

			g_array_append_val(uses, use);
			used[rank->nics[n]] = true;
		}
	}
	for (uint32_t n = 0; n < plan->nic_count; n++) {
		struct nic_use use = {.nic = &plan->nics[n]};

		if (!used[n])
			g_array_append_val(uses, use);
	}
	return uses;
}

static void add_nic(const struct topology *topology, struct nic_use use, struct rows *rows)
{
	const struct topology_node *host = &topology->nodes[use.nic->port];
	const struct topology_port *cable = &host->ports[0];
	const struct topology_node *edge = &topology->nodes[cable->peer];
	struct address_text mac = mac_text(&use.nic->settings.mac);
	struct address_text ip = ip_text(&use.nic->settings.ip);

	rows_add(rows, (struct row){0});
	if (use.rank)
		rows_extend(rows,
		            ROW(int_cell("rank", use.rank->id), int_cell("host", use.rank->host),
		                int_cell("xpu", use.rank->xpu)));
	rows_extend(rows, ROW(text_cell("name", use.nic->ethernet_name), text_cell("mac", mac.text),
	                      text_cell("ip", ip.text), text_cell("port", host->name)));
	if (topology_is_direct(topology))
		rows_extend(rows, ROW(text_cell("cabled_to", edge->name)));
	else
		rows_extend(rows, ROW(text_cell("switch", edge->name),
		                      int_cell("switch_port", edge->ports[cable->peer_port].number),
		                      text_cell("coordinates", edge->coordinates)));
	if (host->coordinates)
		rows_extend(rows, ROW(text_cell("file_node", host->coordinates)));
}

static void add_nics(const struct network *network, struct rows *rows)
{
	g_autoptr(GArray) uses = list_nic_uses(network->plan);

	for (guint n = 0; n < uses->len; n++)
		add_nic(network->topology, g_array_index(uses, struct nic_use, n), rows);
}

static void add_links(const struct network *network, struct rows *rows)
{
	for (uint32_t l = 0; l < network->topology->link_count; l++) {
		const struct topology_link *link = &network->topology->links[l];

		rows_add(rows, (struct row){0});
		channel_describe(network, 2 * l, rows);
		rows_extend(rows, ROW(real_cell("gbps", link->speed_bps / 1e9),
		                      real_cell("delay_ns", (double)link->delay / PS_PER_NS)));
		if (link->loss)
			rows_extend(rows, ROW(real_cell("loss", link->loss)));
	}
}

void view_physical(struct views *views)
{
	views->physical = true;
	add_switches(views->network->topology, tables_add(views->tables, "switches"));
	add_nics(views->network, tables_add(views->tables, "nics"));
	add_links(views->network, tables_add(views->tables, "links"));
}

void view_deadlock(struct views *views)
{
	g_autofree char *cycle = routes_dependency_cycle(views->network->routes);

	rows_add(
		tables_add(views->tables, "deadlock"),
		ROW(bool_cell("possible", cycle),
	            text_cell("finding", cycle ? "PFC can deadlock" : "the routes cannot deadlock"),
	            text_cell("cycle", cycle)));
}

static bool find_rank(const struct workload *workload, const char *text, uint32_t *rank,
                      GError **error)
{
	uint64_t id;

	if (unsigned_parse(text, UINT32_MAX, &id))
		for (*rank = 0; *rank < workload->rank_count; ++*rank)
			if (workload->ranks[*rank].id == id)
				return true;
	return input_error(error, "--route: the config has no rank \"%s\"", text);
}

static bool add_path(struct views *views, uint32_t from_nic, uint32_t to_nic, uint16_t udp_port,
                     struct rows *rows, GError **error)
{
	struct network *network = views->network;
	g_autoptr(GArray) hops = g_array_new(false, false, sizeof(struct hop));

	if (!network_trace(network, from_nic, to_nic, udp_port, hops, error))
		return false;
	for (guint h = 0; h < hops->len; h++) {
		struct hop hop = g_array_index(hops, struct hop, h);

		views->on_route[hop.channel / 2] = true;
		rows_add(rows,
		         ROW(text_cell("transmit_type", "network"),
		             int_cell("udp_source_port", udp_port),
		             int_cell("hop_count", network_hop_count(network, from_nic, to_nic))));
		channel_describe(network, hop.channel, rows);
		rows_extend(rows, ROW(real_cell("share", hop.share)));
	}
	return true;
}

static bool add_qp_paths(struct views *views, const uint32_t ranks[2], struct rows *rows,
                         GError **error)
{
	const struct channel_map *channel_map = &views->network->qp_map.channel_map;

	for (uint32_t qp = 0; qp < 2 * channel_map->channel_count; qp++) {
		const struct channel *channel = &channel_map->channels[qp / 2];
		unsigned side = qp % 2;

		if (!channel->is_control && channel->sends[side] &&
		    channel->rank[side] == ranks[0] && channel->rank[1 - side] == ranks[1] &&
		    !add_path(views, channel->nic[side], channel->nic[1 - side],
		              qp_map_settings(&views->network->qp_map, qp).udp_source_port, rows,
		              error))
			return false;
	}
	return true;
}

bool view_route(struct views *views, const char *ids, GError **error)
{
	const struct workload *workload = &views->network->plan->workload;
	g_auto(GStrv) words = g_strsplit(ids, ",", -1);
	uint32_t ranks[2] = {0};

	if (g_strv_length(words) != 2)
		return input_error(
			error, "--route: give two ranks with a comma between them, such as 0,5");
	if (!find_rank(workload, words[0], &ranks[0], error) ||
	    !find_rank(workload, words[1], &ranks[1], error))
		return false;
	if (ranks[0] == ranks[1])
		return input_error(error,
		                   "--route: the two ranks are the same; give two different ones");

	const struct rank *from = &workload->ranks[ranks[0]], *to = &workload->ranks[ranks[1]];
	struct rows *rows = tables_add(views->tables, "route");

	views->on_route = g_new0(bool, views->network->topology->link_count);
	if (share_interconnect(workload, ranks[0], ranks[1])) {
		rows_add(rows,
		         ROW(text_cell("transmit_type", "interconnect"), int_cell("hop_count", 0)));
		return true;
	}
	return add_qp_paths(views, ranks, rows, error) &&
	       (rows_count(rows) ||
	        add_path(views, from->nics[0], to->nics[0], SAMPLE_UDP_PORT, rows, error));
}
