/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/path.h"

#include "fabric/network.h"

void fabric_path(const struct fabric *fabric, uint32_t from, uint32_t to, uint16_t hash,
                 GArray *links)
{
	const struct topology *topology = fabric->common.topology;
	const struct topology_port *port = &topology->nodes[from].ports[0];
	byte_time rate = byte_time_at(topology->links[port->link].speed_bps);

	g_array_set_size(links, 0);
	if (!routes_have_path(fabric->common.routes, from, to))
		return;
	for (;;) {
		uint32_t node = port->peer;

		g_array_append_vals(
			links, &(struct path_link){rate, topology->links[port->link].delay}, 1);
		if (!topology_is_switch(topology, node))
			return;

		uint32_t egress = routes_ecmp_port(fabric->common.routes, node, to, hash);

		if (egress == NO_INDEX) {
			g_array_set_size(links, 0);
			return;
		}
		port = &topology->nodes[node].ports[egress];
		rate = fabric_switch_at(fabric, node)->ports[egress].rate;
	}
}
