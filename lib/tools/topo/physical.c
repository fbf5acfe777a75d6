/* SPDX-License-Identifier: BSD-3-Clause */
/* The views of the cabling and its routes. */

#include "tools/topo/topo.h"

#include "coll/channel_map.h"

/* For ranks that the workload does not connect: the first of RoCEv2's usual source ports. */
#define SAMPLE_UDP_PORT 49152

static json_t *switch_rows(const struct topology *topology)
{
	json_t *rows = json_array();

	for (uint32_t n = topology->host_count; n < topology->node_count; n++) {
		const struct topology_node *node = &topology->nodes[n];

		json_array_append_new(rows, json_pack("{ss si si ss*}", "name", node->name, "tier",
		                                      node->tier, "ports", node->port_count,
		                                      "coordinates", node->coordinates));
	}
	return rows;
}

static json_t *nic_row(const struct network *network, const struct plan_nic *nic)
{
	const struct topology_node *nodes = network->topology->nodes;
	const struct topology_port *cable = &nodes[nic->port].ports[0];
	const struct topology_node *edge = &nodes[cable->peer];

	return json_pack("{ss ss ss ss ss si ss*}", "name", nic->ethernet_name, "mac",
	                 mac_text(&nic->settings.mac).text, "ip", ip_text(&nic->settings.ip).text,
	                 "port", nodes[nic->port].name, "switch", edge->name, "switch_port",
	                 edge->ports[cable->peer_port].number, "coordinates", edge->coordinates);
}

/* A row for each NIC of each rank, and then for the NICs that no rank uses. */
static json_t *nic_rows(const struct network *network)
{
	const struct plan *plan = network->plan;
	g_autofree bool *used = g_new0(bool, plan->nic_count);
	json_t *rows = json_array();

	for (uint32_t r = 0; r < plan->workload.rank_count; r++) {
		const struct rank *rank = &plan->workload.ranks[r];

		for (uint32_t n = 0; n < rank->nic_count; n++) {
			json_t *row =
				json_pack("{sI sI sI}", "rank", (json_int_t)rank->id, "host",
			                  (json_int_t)rank->host, "xpu", (json_int_t)rank->xpu);

			json_object_update_new(row, nic_row(network, &plan->nics[rank->nics[n]]));
			json_array_append_new(rows, row);
			used[rank->nics[n]] = true;
		}
	}
	for (uint32_t n = 0; n < plan->nic_count; n++)
		if (!used[n])
			json_array_append_new(rows, nic_row(network, &plan->nics[n]));
	return rows;
}

static json_t *link_rows(const struct network *network)
{
	json_t *rows = json_array();

	for (uint32_t l = 0; l < network->topology->link_count; l++) {
		const struct topology_link *link = &network->topology->links[l];
		json_t *row = channel_row(network, 2 * l);

		json_object_set_new(row, "gbps", json_real(link->speed_bps / 1e9));
		json_object_set_new(row, "delay_ns", json_real((double)link->delay / PS_PER_NS));
		json_array_append_new(rows, row);
	}
	return rows;
}

void topo_physical(const struct network *network, json_t *tables)
{
	json_object_set_new(tables, "switches", switch_rows(network->topology));
	json_object_set_new(tables, "nics", nic_rows(network));
	json_object_set_new(tables, "links", link_rows(network));
}

void topo_deadlock(const struct network *network, json_t *tables)
{
	g_autofree char *cycle = routes_dependency_cycle(network->routes);

	json_object_set_new(tables, "deadlock",
	                    json_pack("[{sb ss ss*}]", "possible", cycle != NULL, "finding",
	                              cycle ? "PFC can deadlock" : "the routes cannot deadlock",
	                              "cycle", cycle));
}

static bool find_rank(const struct workload *workload, const char *text, uint32_t *rank,
                      GError **error)
{
	guint64 id;

	if (g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &id, NULL))
		for (*rank = 0; *rank < workload->rank_count; ++*rank)
			if (workload->ranks[*rank].id == id)
				return true;
	return input_error(error, "--route: the config has no rank \"%s\"", text);
}

static bool add_path(struct network *network, uint32_t from_nic, uint32_t to_nic, uint16_t udp_port,
                     json_t *rows, GError **error)
{
	g_autoptr(GArray) hops = g_array_new(false, false, sizeof(struct hop));

	if (!network_trace(network, from_nic, to_nic, udp_port, hops, error))
		return false;
	for (guint h = 0; h < hops->len; h++) {
		struct hop hop = g_array_index(hops, struct hop, h);
		json_t *row = json_pack("{ss si si}", "transmit_type", "network", "udp_source_port",
		                        udp_port, "hop_count",
		                        network_hop_count(network, from_nic, to_nic));

		json_object_update_new(row, channel_row(network, hop.channel));
		json_object_set_new(row, "share", json_real(hop.share));
		json_array_append_new(rows, row);
	}
	return true;
}

static bool add_qp_paths(struct network *network, const uint32_t ranks[2], json_t *rows,
                         GError **error)
{
	const struct channel_map *channel_map = &network->qp_map.channel_map;

	for (uint32_t qp = 0; qp < 2 * channel_map->count; qp++) {
		const struct channel *channel = &channel_map->channels[qp / 2];
		unsigned side = qp % 2;

		if (!channel->is_control && channel->sends[side] &&
		    channel->rank[side] == ranks[0] && channel->rank[1 - side] == ranks[1] &&
		    !add_path(network, channel->nic[side], channel->nic[1 - side],
		              qp_map_settings(&network->qp_map, qp).udp_source_port, rows, error))
			return false;
	}
	return true;
}

bool topo_route(struct network *network, const char *ids, json_t *tables, GError **error)
{
	const struct workload *workload = &network->plan->workload;
	g_auto(GStrv) words = g_strsplit(ids, ",", -1);
	uint32_t ranks[2] = {0};

	if (g_strv_length(words) != 2)
		return input_error(error, "--route: expected two ranks, such as 0,5");
	if (!find_rank(workload, words[0], &ranks[0], error) ||
	    !find_rank(workload, words[1], &ranks[1], error))
		return false;
	if (ranks[0] == ranks[1])
		return input_error(error, "--route: the two ranks are the same");

	const struct rank *from = &workload->ranks[ranks[0]], *to = &workload->ranks[ranks[1]];
	json_t *rows = json_array();

	json_object_set_new(tables, "route", rows);
	if (workload->interconnect_bps && from->host == to->host) {
		json_array_append_new(rows, json_pack("{ss si}", "transmit_type", "interconnect",
		                                      "hop_count", 0));
		return true;
	}
	return add_qp_paths(network, ranks, rows, error) &&
	       (json_array_size(rows) ||
	        add_path(network, from->nics[0], to->nics[0], SAMPLE_UDP_PORT, rows, error));
}
