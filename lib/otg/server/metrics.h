/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The kinds of metric. Each returns a new list of rows, with OTG's names and units. */

#include "otg/server/appliance.h"

#define METRICS_MAX_ROWS 100000

struct page {
	uint32_t start;
	uint32_t count; /* 0: all */
	uint32_t returned;
	uint64_t total;
};

/* These have every row and column that `request` filters for, and need a session. */
json_t *port_metrics(const struct loaded *loaded, json_t *request, GError **error);
json_t *raw_flow_metrics(const struct loaded *loaded, json_t *request, GError **error);
json_t *roce_flow_metrics(const struct loaded *loaded, json_t *request, GError **error);
json_t *roce_ipv4_peer_metrics(const struct loaded *loaded, json_t *request, GError **error);
json_t *roce_ipv6_peer_metrics(const struct loaded *loaded, json_t *request, GError **error);

/* One page of a collective's table, within its two choices. It fills in the rest of `page`. */
json_t *collective_metrics(const struct loaded *loaded, json_t *request, struct page *page,
                           GError **error);
