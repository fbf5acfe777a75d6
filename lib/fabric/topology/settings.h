/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The testbed's `fabric.topology`, validated as far as it can be without the config's ports. */

#include "fabric/topology/file.h"
#include "fabric/topology/graph_settings.h"

enum topology_kind {
	TOPOLOGY_SINGLE,
	TOPOLOGY_LEAF_SPINE,
	TOPOLOGY_FAT_TREE,
	TOPOLOGY_RAIL,
	TOPOLOGY_HYPERCUBE,
	TOPOLOGY_GRAPH,
	TOPOLOGY_FILE,
	TOPOLOGY_CABLE,
};

/* Of a leaf-spine network, a fat tree or rails. A speed or ratio that is not given is 0. */
struct clos_settings {
	uint32_t leaves, links_per_spine, rails, groups, k;
	uint32_t spines; /* NO_INDEX: enough for rails to have no oversubscription */
	double link_gbps, core_gbps, oversubscription;
};

/* All zeros is a single switch. */
struct topology_settings {
	enum topology_kind kind;
	struct clos_settings clos;
	struct graph_settings graph;
	struct topology_file *file;            /* NULL for the other kinds */
	struct dimension_map dimensions;       /* a count of 0: routing by shortest paths */
	double dimension_gbps[MAX_DIMENSIONS]; /* of a hypercube; 0: as the fastest test port */
};

/* A row for each enum topology_kind. */
extern const struct json_field topology_kinds[];

/* `json` may be NULL, and must outlive the settings. Clear them even if this fails. */
bool topology_settings_read(json_t *json, struct topology_settings *settings, GError **error);
void topology_settings_clear(struct topology_settings *settings);

/* In a testbed that was read from `path`, make a topology file's path relative to the testbed. */
bool topology_anchor_path(json_t *testbed, const char *path, GError **error);

/* Fails if that is more than a topology may have. Counts are real so that they cannot overflow. */
bool topology_check_size(double switches, double links, GError **error);
