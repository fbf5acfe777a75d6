/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the XDP program and its loader agree on. */

#define XDP_MAX_ADDRESSES 131072
#define XDP_MAX_QUEUES 1024

/* The key of the `addresses` map. IPv4 is ::ffff:a.b.c.d. */
struct xdp_address {
	unsigned int words[4];
};

/* The keys of the `counters` map. */
enum xdp_counter {
	XDP_COUNT_NO_SOCKET, /* for rocemu, but on a queue that it does not read */
	XDP_COUNTERS,
};
