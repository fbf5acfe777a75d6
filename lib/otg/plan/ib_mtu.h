/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "roce/opcode.h"
#include "roce/settings.h"

#define IB_MTU_STANDARD_MIN 256
#define IB_MTU_STANDARD_MAX 4096

/* What an IP packet holds besides its RoCE payload, at most. */
static inline uint32_t roce_overhead(bool v4)
{
	return (v4 ? IPV4_BYTES : IPV6_BYTES) + UDP_BYTES + BTH_BYTES + RETH_BYTES +
	       IMMEDIATE_BYTES + ICRC_BYTES;
}

/* The largest power of two, up to 4096, whose packets fit an Ethernet MTU. */
static inline uint32_t ib_mtu_within(uint32_t ethernet_mtu, bool v4)
{
	uint32_t mtu = IB_MTU_STANDARD_MAX;

	while (mtu > IB_MTU_MIN && mtu + roce_overhead(v4) > ethernet_mtu)
		mtu /= 2;
	return mtu;
}
