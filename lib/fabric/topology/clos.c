/* SPDX-License-Identifier: BSD-3-Clause */
/* Leaf-spine, rail-optimised and three-tier fat-tree networks. */

#include "fabric/topology/kinds.h"

/* The test ports must have been attached. The fullest edge switch sets the speed for all. */
static double uplink_speed(const struct builder *builder, const struct clos_settings *clos,
                           uint32_t edges, uint32_t uplinks)
{
	if (!clos->oversubscription)
		return builder_speed(builder, clos->link_gbps);

	uint32_t hosts = builder->topology->host_count;
	g_autofree double *loads = g_new0(double, edges);
	double most = 0;

	for (uint32_t host = 0; host < hosts; host++) {
		double *load = &loads[builder->switch_of_host[host] - hosts];

		*load += builder->hosts[host].speed_bps;
		most = MAX(most, *load);
	}
	return MAX(most / uplinks / clos->oversubscription, MIN_LINK_GBPS * 1e9);
}

static bool check_two_tiers(const struct clos_settings *clos, GError **error)
{
	double leaves = clos->leaves;

	return topology_check_size(leaves + clos->spines,
	                           leaves * clos->spines * clos->links_per_spine, error);
}

static void add_spines(struct builder *builder, const struct clos_settings *clos)
{
	uint32_t first_leaf = builder->topology->host_count;
	double speed =
		uplink_speed(builder, clos, clos->leaves, clos->spines * clos->links_per_spine);

	for (uint32_t i = 0; i < clos->spines; i++) {
		uint32_t spine =
			builder_add_switch(builder, 2, g_strdup_printf("spine%u", i), NULL);

		for (uint32_t leaf = 0; leaf < clos->leaves; leaf++)
			builder_connect(builder, first_leaf + leaf, spine, clos->links_per_spine,
			                speed);
	}
}

bool build_leaf_spine(struct builder *builder, GError **error)
{
	const struct clos_settings *clos = &builder->settings->clos;

	if (!check_two_tiers(clos, error))
		return false;
	for (uint32_t i = 0; i < clos->leaves; i++)
		builder_add_switch(builder, 1, g_strdup_printf("leaf%u", i), NULL);
	builder_fill_edges(builder, clos->leaves);
	add_spines(builder, clos);
	return true;
}

/* A server is `rails` ports in a row, each on its own rail. A group of servers shares leaves. */
bool build_rail(struct builder *builder, GError **error)
{
	struct clos_settings rail = builder->settings->clos;
	uint32_t hosts = builder->topology->host_count;
	uint32_t servers = (hosts + rail.rails - 1) / rail.rails;
	uint32_t per_spine = rail.groups * rail.links_per_spine;

	if (rail.spines == NO_INDEX)
		rail.spines = (servers + per_spine - 1) / per_spine;
	rail.leaves = rail.rails * rail.groups;
	if (!check_two_tiers(&rail, error))
		return false;
	for (uint32_t i = 0; i < rail.leaves; i++)
		builder_add_switch(
			builder, 1, g_strdup_printf("leaf%u", i),
			g_strdup_printf("group %u, rail %u", i / rail.rails, i % rail.rails));
	for (uint32_t host = 0; host < hosts; host++) {
		uint32_t group = even_share(host / rail.rails, servers, rail.groups);

		builder->switch_of_host[host] = hosts + group * rail.rails + host % rail.rails;
	}
	add_spines(builder, &rail);
	return true;
}

/* A tier of `count` switches in rows of `width`. Returns the first. */
static uint32_t add_tier(struct builder *builder, uint32_t tier, const char *name, const char *row,
                         uint32_t count, uint32_t width)
{
	uint32_t first = builder->nodes->len;

	for (uint32_t i = 0; i < count; i++)
		builder_add_switch(
			builder, tier, g_strdup_printf("%s%u", name, i),
			g_strdup_printf("%s %u, %s %u", row, i / width, name, i % width));
	return first;
}

/* k pods, each of k/2 edge and k/2 aggregation switches, under (k/2)^2 core switches. */
bool build_fat_tree(struct builder *builder, G_GNUC_UNUSED GError **error)
{
	const struct clos_settings *clos = &builder->settings->clos;
	uint32_t half = clos->k / 2, edges = clos->k * half;
	uint32_t edge = add_tier(builder, 1, "edge", "pod", edges, half);
	uint32_t aggregation = add_tier(builder, 2, "agg", "pod", edges, half);
	uint32_t core = add_tier(builder, 3, "core", "plane", half * half, half);

	builder_fill_edges(builder, edges);

	double speed = uplink_speed(builder, clos, edges, half);
	double core_speed = clos->core_gbps ? clos->core_gbps * 1e9 : speed;

	for (uint32_t i = 0; i < edges; i++)
		for (uint32_t j = 0; j < half; j++)
			builder_connect(builder, edge + i, aggregation + i / half * half + j, 1,
			                speed);
	for (uint32_t i = 0; i < edges; i++)
		for (uint32_t j = 0; j < half; j++)
			builder_connect(builder, aggregation + i, core + i % half * half + j, 1,
			                core_speed);
	return true;
}
