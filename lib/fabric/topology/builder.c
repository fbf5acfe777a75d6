/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/builder.h"

uint32_t builder_add_switch(struct builder *builder, uint32_t tier, char *name, char *coordinates)
{
	struct topology_node node = {.name = name, .coordinates = coordinates, .tier = tier};
	uint32_t index = builder->nodes->len;

	g_array_append_val(builder->nodes, node);
	g_hash_table_insert(builder->topology->switches_by_name, name, GUINT_TO_POINTER(index + 1));
	return index;
}

void builder_connect(struct builder *builder, uint32_t a, uint32_t b, uint32_t count,
                     double speed_bps)
{
	struct cable_plan cable = {.node = {a, b}, .speed_bps = speed_bps};

	while (count--)
		g_array_append_val(builder->cables, cable);
}

uint32_t even_share(uint32_t index, uint32_t count, uint32_t bins)
{
	uint32_t least = count / bins, fuller = count % bins;

	return index < fuller * (least + 1) ? index / (least + 1) : (index - fuller) / least;
}

void builder_fill_edges(struct builder *builder, uint32_t edge_count)
{
	uint32_t hosts = builder->topology->host_count;

	for (uint32_t host = 0; host < hosts; host++)
		builder->switch_of_host[host] = hosts + even_share(host, hosts, edge_count);
}

static char *coordinates_text(uint32_t index, uint32_t dimensions)
{
	GString *text = g_string_new(NULL);

	for (uint32_t i = 0; i < dimensions; i++)
		g_string_append_printf(text, "%s%u", i ? ", " : "", index >> i & 1);
	return g_string_free(text, false);
}

void builder_set_coordinates(struct builder *builder)
{
	uint32_t first = builder->topology->host_count;

	for (uint32_t i = first; i < builder->nodes->len; i++)
		g_array_index(builder->nodes, struct topology_node, i).coordinates =
			coordinates_text(i - first, builder->settings->dimensions.count);
}
