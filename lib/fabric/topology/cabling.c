/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/cabling.h"

uint32_t topology_find_host(const struct topology *topology, const char *name)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(topology->hosts_by_name, name)) - 1;
}

uint32_t topology_find_switch(const struct topology *topology, const char *name)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(topology->switches_by_name, name)) - 1;
}

char *topology_channel_text(const struct topology *topology, uint32_t channel)
{
	const struct topology_link *link = &topology->links[channel / 2];
	const struct topology_node *from = &topology->nodes[link->node[channel % 2]];
	const struct topology_port *port = &from->ports[link->port[channel % 2]];

	return g_strdup_printf("%s port %u to %s", from->name, port->number,
	                       topology->nodes[port->peer].name);
}

char *topology_cycle_text(const struct topology *topology, const uint32_t *channels, size_t count)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++) {
		g_autofree char *step = topology_channel_text(topology, channels[i]);

		g_string_append_printf(text, "%s%s", i ? ", " : "", step);
	}
	return g_string_free(text, false);
}
