/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Views of a plan on a fabric, and of the host that its ranks would run on. */

#include <stdio.h>

#include "base/json.h"

/* Ends with NULL. */
extern const char *const topo_view_names[];

struct topo_request {
	const char *config;  /* a path, or NULL */
	const char *testbed; /* a path, or NULL */
	const char *lstopo;  /* a path, or NULL */
	const char *views;   /* names with commas between, or NULL */
	const char *route;
	char **set; /* for tools/overrides.h */
	uint64_t seed;
};

enum topo_format {
	TOPO_TEXT,
	TOPO_JSON,
	TOPO_GRAPHVIZ,
	TOPO_CONFIG, /* with its NICs bound */
};

/* On standard output, and warnings on standard error. */
bool topo_print(const struct topo_request *request, enum topo_format format, GError **error);
