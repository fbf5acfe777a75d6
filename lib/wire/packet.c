/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/packet.h"

unsigned ethernet_write(uint8_t *out, const struct link_header *link, enum ether_type type)
{
	unsigned at = 12;

	memcpy(out, &link->destination, 6);
	memcpy(out + 6, &link->source, 6);
	if (link->vlan.tpid) {
		store_be16(out + at, link->vlan.tpid);
		store_be16(out + at + 2, link->vlan.tci);
		at += VLAN_BYTES;
	}
	store_be16(out + at, type);
	return at + 2;
}

unsigned ip_packet_write(uint8_t *out, const struct link_header *link, const struct ip_header *ip)
{
	bool v4 = ip_is_v4(&ip->source);
	unsigned l3 = ethernet_write(out, link, v4 ? ETHER_IPV4 : ETHER_IPV6);

	out += l3;
	if (!v4) {
		store_be32(out, 6U << 28 | (uint32_t)ip->traffic_class << 20);
		store_be16(out + 4, ip->payload_bytes);
		out[6] = ip->protocol;
		out[7] = ip->hop_limit;
		memcpy(out + 8, &ip->source, 16);
		memcpy(out + 24, &ip->destination, 16);
		return l3 + IPV6_BYTES;
	}
	out[0] = 0x45;
	out[1] = ip->traffic_class;
	store_be16(out + 2, IPV4_BYTES + ip->payload_bytes);
	store_be32(out + 4, IPV4_DONT_FRAGMENT);
	out[8] = ip->hop_limit;
	out[9] = ip->protocol;
	store_be16(out + 10, 0);
	memcpy(out + 12, ip->source.bytes + 12, 4);
	memcpy(out + 16, ip->destination.bytes + 12, 4);
	store_be16(out + 10, internet_checksum(out, IPV4_BYTES, 0));
	return l3 + IPV4_BYTES;
}
