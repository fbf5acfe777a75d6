/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A topology of the kind `graph`, whose testbed lists its switches and links. */

#include "fabric/topology/dimension_settings.h"

struct graph_settings {
	const char **switches;
	struct graph_link *links;
	uint32_t *edge; /* the switches that test ports fill evenly, unless `attach` places them */
	uint32_t switch_count, link_count, edge_count;
	GHashTable *attach; /* NULL, or a test port's name to its switch's index plus one */
};

extern const struct json_field graph_keys[];

/* `dimensions` is filled in if the routing is a hypercube's. Clear the graph even if this fails. */
bool graph_settings_read(json_t *json, struct graph_settings *graph,
                         struct dimension_map *dimensions, GError **error);
void graph_settings_clear(struct graph_settings *graph);
