/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What devices on a kernel interface have in common. */

#include "port/device.h"

/* Check that the interface is there and up, and lower max_frame to what its MTU allows. */
bool interface_inspect(struct device *device, GError **error);

/* The kernel's carrier, which DPDK 22.11's drivers never read. A deleted interface has none. */
struct link_status interface_link(struct device *device);

/*
 * A socket that keeps the interface promiscuous until it is closed, so that a crash leaves nothing
 * behind; or -1.
 */
int interface_hold_promiscuous(const struct device *device, GError **error);

/* The process's sockets of one family, as ints. DPDK's drivers do not reveal theirs. */
GArray *interface_sockets(int family);

/* Those that are not in `before`, which is freed. */
GArray *interface_new_sockets(int family, GArray *before);
