/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The routes that ECMP gives in the built-in fabric with every link up. They are a copy, as the
 * running fabric's own change with its faults.
 */

#include "plan/qp_map.h"
#include "plan/testbed.h"

struct ecmp_routes;

/* NULL on devices, and if the switches choose paths in another way. */
struct ecmp_routes *ecmp_routes_new(const struct qp_map *qp_map, const struct testbed *testbed);
void ecmp_routes_free(struct ecmp_routes *routes);

/*
 * Sets `widths`, of uint32_t, to the number of different links that these flow_hash()es take as the
 * first link between two test ports, as the second, and so on.
 */
void ecmp_routes_widths(const struct ecmp_routes *routes, uint32_t from, uint32_t to,
                        const uint16_t *hashes, uint32_t count, GArray *widths);

/*
 * "leaf0,spine2,leaf1": the switches between two test ports, for a flow_hash(). NULL if there are
 * none. The text lasts until the next call.
 */
const char *ecmp_routes_text(struct ecmp_routes *routes, uint32_t from, uint32_t to, uint16_t hash);
