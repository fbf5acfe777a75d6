/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/transports.h"

#include "roce/transport.h"

static const struct transport_ops *const transports[] = {&rc_transport, &mrc_transport};

struct overhead transport_overhead(const struct transport_ops *transport, bool tagged, bool v4)
{
	return overhead_within(transport->overhead, ETHERNET_BYTES + (tagged ? VLAN_BYTES : 0) +
	                                                    (v4 ? IPV4_BYTES : IPV6_BYTES) +
	                                                    UDP_BYTES);
}

enum roce_verdict transports_parse(const struct frame *frame, const struct packet *packet,
                                   bool read_payload, const struct payload *payload,
                                   struct roce_packet *out)
{
	enum roce_verdict verdict = ROCE_MALFORMED;

	for (size_t i = 0; i < G_N_ELEMENTS(transports) && verdict == ROCE_MALFORMED; i++)
		verdict = transports[i]->parse(frame, packet, read_payload, payload, out);
	return verdict;
}
