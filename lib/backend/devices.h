/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The process's ports, and the choice between running alone and leading a cluster. */

#include "backend/backend.h"

/* The process's EAL, devices and pools. Only one may ever be opened. */
struct dpdk_host;
struct dpdk_host *devices_open(const struct testbed *testbed, GError **error);
void devices_close(struct dpdk_host *host);

/* The longest frame, without FCS, that every device carries. */
uint32_t devices_max_frame(const struct dpdk_host *host);

/* Refuses a plan that the devices or their cables cannot carry. It disturbs no run. */
bool devices_accept(const struct dpdk_host *host, const struct qp_map *qp_map, GError **error);

/* One at a time. Refuses what devices_accept() does. Sends nothing before start(). */
struct backend *devices_backend_new(struct dpdk_host *host, const struct backend_request *request,
                                    GError **error);
