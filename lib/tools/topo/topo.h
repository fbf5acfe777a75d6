/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Views of a plan on a fabric. Each adds tables, which are arrays of flat objects, to the object
 * `tables`.
 */

#include <stdio.h>

#include "tools/network.h"

/* `switches`, `nics` and `links`. */
void topo_physical(const struct network *network, json_t *tables);

/* `deadlock`. */
void topo_deadlock(const struct network *network, json_t *tables);

/* `route`, between two rank ids written as "0,5". */
bool topo_route(struct network *network, const char *ranks, json_t *tables, GError **error);

/* `pairs`: the payload that the whole workload sends from rank to rank. */
void topo_logical(struct network *network, json_t *tables);

/* `load`: that payload on each direction of each link. */
bool topo_load(struct network *network, json_t *tables, GError **error);

/* A whole number, for as long as JSON's integers hold it. */
json_t *topo_bytes(double bytes);

/* `order`: for each collective, its members in an order that loads the upper links less. */
void topo_order(const struct network *network, json_t *tables);

/* `xpus`: each XPU of the host in this lstopo XML file, with its nearest NIC. */
bool topo_host(const char *path, json_t *tables, GError **error);

/* Change the config so that each rank uses the NIC that `xpus` gives for its XPU. */
bool topo_bind_nics(json_t *config, json_t *xpus, GError **error);

/* Every table under its name, in aligned columns. */
void topo_text(json_t *tables, FILE *out);

/* A Graphviz graph of `links`, marked with `load` and `route`; or else of `pairs`. */
bool topo_graphviz(json_t *tables, FILE *out, GError **error);

/* Ends with NULL. */
extern const char *const topo_view_names[];

struct topo_request {
	const char *config;  /* a path, or NULL */
	const char *testbed; /* a path, or NULL */
	const char *lstopo;  /* a path, or NULL */
	const char *views;   /* names with commas between, or NULL */
	const char *route;
	uint64_t seed;
};

/* One object: `warnings`, `tables`, and `config` with its NICs bound if one was given. */
json_t *topo_describe(const struct topo_request *request, GError **error);
