/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/transports.h"

#include "roce/transport.h"
#include "wire/packet.h"

struct overhead transport_overhead(const struct transport_ops *transport, bool tagged, bool v4)
{
	struct overhead overhead = transport->overhead;
	unsigned outer = ETHERNET_BYTES + (tagged ? VLAN_BYTES : 0) +
	                 (v4 ? IPV4_BYTES : IPV6_BYTES) + UDP_BYTES;

	overhead.data += outer;
	overhead.ack += outer;
	return overhead;
}
