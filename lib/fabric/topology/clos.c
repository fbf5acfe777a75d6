/* SPDX-License-Identifier: BSD-3-Clause */
/* Leaf-spine, rail-optimised and three-tier fat-tree networks. */

#include "fabric/topology/builder.h"

struct clos_object {
	const char *kind;
	uint32_t leaves, spines, links_per_spine, rails, groups, k;
	double link_gbps, core_gbps, oversubscription;
};

#define CLOS_COUNT(member, least, needed) \
	COUNT_FIELD(struct clos_object, member, least, TOPOLOGY_MAX_SWITCHES, needed)
#define CLOS_FIELDS                                                                             \
	KIND_FIELD(struct clos_object), GBPS_FIELD(struct clos_object, link_gbps),              \
	{                                                                                       \
		"oversubscription", FIELD_REAL, offsetof(struct clos_object, oversubscription), \
			0.01, .max = 1000                                                       \
	}

static bool read_clos(json_t *json, const struct json_field *fields, struct clos_object *object,
                      GError **error)
{
	if (!json_read_fields(json, TOPOLOGY_PATH, fields, object, error))
		return false;
	if (object->link_gbps && object->oversubscription)
		return input_error(error,
		                   TOPOLOGY_PATH ": give link_gbps or oversubscription, not both");
	return true;
}

/* The test ports must have been attached. The fullest edge switch sets the speed for all. */
static double uplink_speed(const struct builder *builder, const struct clos_object *object,
                           uint32_t edges, uint32_t uplinks)
{
	if (!object->oversubscription)
		return builder_speed(builder, object->link_gbps);

	uint32_t hosts = builder->topology->host_count;
	g_autofree double *loads = g_new0(double, edges);
	double most = 0;

	for (uint32_t host = 0; host < hosts; host++) {
		double *load = &loads[builder->switch_of_host[host] - hosts];

		*load += builder->hosts[host].speed_bps;
		most = MAX(most, *load);
	}
	return MAX(most / uplinks / object->oversubscription, MIN_LINK_GBPS * 1e9);
}

static bool expect_two_tiers(const struct clos_object *object, GError **error)
{
	double leaves = object->leaves;

	return builder_expect(leaves + object->spines,
	                      leaves * object->spines * object->links_per_spine, error);
}

static void add_spines(struct builder *builder, const struct clos_object *object)
{
	uint32_t first_leaf = builder->topology->host_count;
	double speed = uplink_speed(builder, object, object->leaves,
	                            object->spines * object->links_per_spine);

	for (uint32_t i = 0; i < object->spines; i++) {
		uint32_t spine =
			builder_add_switch(builder, 2, g_strdup_printf("spine%u", i), NULL);

		for (uint32_t leaf = 0; leaf < object->leaves; leaf++)
			builder_connect(builder, first_leaf + leaf, spine, object->links_per_spine,
			                speed);
	}
}

bool build_leaf_spine(struct builder *builder, json_t *json, GError **error)
{
	static const struct json_field fields[] = {
		CLOS_FIELDS,
		CLOS_COUNT(leaves, 1, true),
		CLOS_COUNT(spines, 1, true),
		CLOS_COUNT(links_per_spine, 1, false),
		{0},
	};
	struct clos_object object = {.links_per_spine = 1};

	if (!read_clos(json, fields, &object, error) || !expect_two_tiers(&object, error))
		return false;
	for (uint32_t i = 0; i < object.leaves; i++)
		builder_add_switch(builder, 1, g_strdup_printf("leaf%u", i), NULL);
	builder_fill_edges(builder, object.leaves);
	add_spines(builder, &object);
	return true;
}

/* A server is `rails` ports in a row, each on its own rail. A group of servers shares leaves. */
bool build_rail(struct builder *builder, json_t *json, GError **error)
{
	static const struct json_field fields[] = {
		CLOS_FIELDS,
		CLOS_COUNT(rails, 1, false),
		CLOS_COUNT(groups, 1, false),
		CLOS_COUNT(spines, 0, false),
		CLOS_COUNT(links_per_spine, 1, false),
		{0},
	};
	struct clos_object object = {
		.rails = 8, .groups = 1, .spines = NO_INDEX, .links_per_spine = 1};
	uint32_t hosts = builder->topology->host_count;

	if (!read_clos(json, fields, &object, error))
		return false;

	uint32_t servers = (hosts + object.rails - 1) / object.rails;
	uint32_t per_spine = object.groups * object.links_per_spine;

	if (object.spines == NO_INDEX)
		object.spines = (servers + per_spine - 1) / per_spine;
	object.leaves = object.rails * object.groups;
	if (!expect_two_tiers(&object, error))
		return false;
	for (uint32_t i = 0; i < object.leaves; i++)
		builder_add_switch(
			builder, 1, g_strdup_printf("leaf%u", i),
			g_strdup_printf("group %u, rail %u", i / object.rails, i % object.rails));
	for (uint32_t host = 0; host < hosts; host++) {
		uint32_t group = even_share(host / object.rails, servers, object.groups);

		builder->switch_of_host[host] = hosts + group * object.rails + host % object.rails;
	}
	add_spines(builder, &object);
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
bool build_fat_tree(struct builder *builder, json_t *json, GError **error)
{
	static const struct json_field fields[] = {
		CLOS_FIELDS,
		COUNT_FIELD(struct clos_object, k, 2, 64, true),
		GBPS_FIELD(struct clos_object, core_gbps),
		{0},
	};
	struct clos_object object = {0};

	if (!read_clos(json, fields, &object, error))
		return false;
	if (object.k % 2)
		return input_error(error, TOPOLOGY_PATH ".k: must be even, not %u", object.k);

	uint32_t half = object.k / 2, edges = object.k * half;
	uint32_t edge = add_tier(builder, 1, "edge", "pod", edges, half);
	uint32_t aggregation = add_tier(builder, 2, "agg", "pod", edges, half);
	uint32_t core = add_tier(builder, 3, "core", "plane", half * half, half);

	builder_fill_edges(builder, edges);

	double speed = uplink_speed(builder, &object, edges, half);
	double core_speed = object.core_gbps ? object.core_gbps * 1e9 : speed;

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
