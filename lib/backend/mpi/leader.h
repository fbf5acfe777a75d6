/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Process 0's side of a cluster: the wall clock, extended to the followers. */

#include "backend/dpdk/backend.h"

struct dpdk_host *cluster_host_open(const struct testbed *testbed, GError **error);
void cluster_host_close(struct dpdk_host *host);
struct backend *cluster_backend_new(struct dpdk_host *host, const struct backend_request *request,
                                    GError **error);
