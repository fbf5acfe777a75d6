/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Process 0's side of a cluster: the wall clock, extended to the followers. */

#include "engine/wall.h"

struct wall_host *cluster_host_open(const struct testbed *testbed, GError **error);
void cluster_host_close(struct wall_host *host);
struct clock *cluster_clock_new(struct wall_host *host, const struct clock_request *request,
                                GError **error);
