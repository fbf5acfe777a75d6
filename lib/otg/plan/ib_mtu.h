/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "roce/opcode.h"
#include "roce/settings.h"
#include "roce/transports.h"

#define IB_MTU_STANDARD_MIN 256
#define IB_MTU_STANDARD_MAX 4096

/* What an IP packet holds besides its RoCE payload, at most. */
static inline uint32_t roce_overhead(const struct transport_ops *transport, bool v4)
{
	struct overhead overhead = transport_overhead(transport, false, v4);

	return overhead_longest_frame(&overhead, VERB_WRITE_IMMEDIATE, 0) - ETHERNET_BYTES;
}

/* The largest power of two, up to 4096, whose packets fit an Ethernet MTU. */
static inline uint32_t ib_mtu_within(const struct transport_ops *transport, uint32_t ethernet_mtu,
                                     bool v4)
{
	uint32_t mtu = IB_MTU_STANDARD_MAX;

	while (mtu > IB_MTU_MIN && mtu + roce_overhead(transport, v4) > ethernet_mtu)
		mtu /= 2;
	return mtu;
}
