/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What each kind of topology uses to lay out its switches. */

#include "fabric/routing/routing.h"

#define TOPOLOGY_PATH "fabric.topology"

#define KIND_FIELD(type)                                           \
	{                                                          \
		"kind", FIELD_TEXT, .offset = offsetof(type, kind) \
	}
#define GBPS_FIELD(type, member)                                                                 \
	{                                                                                        \
#member, FIELD_REAL, offsetof(type, member), MIN_LINK_GBPS, .max = MAX_LINK_GBPS \
	}
#define COUNT_FIELD(type, member, least, most, needed)                                        \
	{                                                                                     \
#member, FIELD_U32, offsetof(type, member), least, most, .required = (needed) \
	}

struct cable_plan {
	uint32_t node[2];
	uint32_t number[2]; /* 0: one more than the switch's highest so far */
	double speed_bps;
	time_ps delay; /* 0: the fabric's */
};

struct builder {
	struct topology *topology;
	const struct fabric_host_port *hosts;
	double host_bps; /* of the fastest test port */
	GArray *nodes;   /* of struct topology_node */
	GArray *cables;  /* of struct cable_plan, between switches */
	uint32_t *switch_of_host;
};

/* Fails if that is more than a topology may have. Counts are real so that they cannot overflow. */
bool builder_expect(double switches, double links, GError **error);

/* Takes the two strings, and returns the node. */
uint32_t builder_add_switch(struct builder *builder, uint32_t tier, char *name, char *coordinates);
void builder_connect(struct builder *builder, uint32_t a, uint32_t b, uint32_t count,
                     double speed_bps);

/* Which of `bins` gets item `index`, when `count` items fill them evenly and in order. */
uint32_t even_share(uint32_t index, uint32_t count, uint32_t bins);

/* Attach the test ports to that many switches, the first that were added. */
void builder_fill_edges(struct builder *builder, uint32_t edge_count);

static inline double builder_speed(const struct builder *builder, double gbps)
{
	return gbps ? gbps * 1e9 : builder->host_bps;
}

typedef bool topology_kind_fn(struct builder *builder, json_t *object, GError **error);
topology_kind_fn build_leaf_spine, build_fat_tree, build_rail, build_hypercube, build_graph;

/* The keys that set up hypercube routing, for generated and spelled-out cabling alike. */
struct dimension_keys {
	uint32_t links_per_dimension;
	json_t *port_dimensions, *dimension_order;
};

#define DIMENSION_FIELDS(type)                                                                   \
	{"links_per_dimension", FIELD_U32, offsetof(type, keys.links_per_dimension), 1,          \
	 .max = MAX_LINKS_PER_DIMENSION},                                                        \
		{"port_dimensions", FIELD_JSON, .offset = offsetof(type, keys.port_dimensions)}, \
	{                                                                                        \
		"dimension_order", FIELD_JSON, .offset = offsetof(type, keys.dimension_order)    \
	}

bool builder_route_as_hypercube(struct builder *builder, uint32_t dimensions,
                                const struct dimension_keys *keys, GError **error);
