/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Ethernet, one optional VLAN tag, IPv4 or IPv6, and UDP. */

#include "wire/address.h"
#include "wire/bytes.h"
#include "wire/frame.h"

#define ETHERNET_BYTES 14
#define VLAN_BYTES 4
#define IPV4_BYTES 20
#define IPV4_DONT_FRAGMENT 0x4000
#define IPV6_BYTES 40
#define UDP_BYTES 8
#define ROCE_UDP_PORT 4791
#define MRC_OTHER_UDP_PORT 4971 /* MRC 1.0 gives both numbers */
#define EPHEMERAL_PORTS 0xc000  /* the first of them, and the bits that all have set */
#define DEFAULT_HOP_LIMIT 64

enum ether_type {
	ETHER_IPV4 = 0x0800,
	ETHER_ARP = 0x0806,
	ETHER_VLAN = 0x8100,
	ETHER_IPV6 = 0x86dd,
	ETHER_MAC_CONTROL = 0x8808,
};

enum ip_protocol {
	PROTOCOL_UDP = 17,
	PROTOCOL_ICMPV6 = 58,
};

enum ecn {
	ECN_NOT_ECT,
	ECN_ECT1,
	ECN_ECT0,
	ECN_CE,
};

/* A `tpid` of 0 means untagged. */
struct vlan_tag {
	uint16_t tpid;
	uint16_t tci;
};

/* Where the layers of a frame start. */
struct packet {
	uint16_t ether_type;
	struct vlan_tag vlan;
	uint16_t l3;
	/* The rest is 0 unless the frame holds a sound IP header. */
	uint16_t l4;
	uint16_t end; /* of the IP packet, which padding may follow */
	uint8_t protocol;
	uint8_t traffic_class; /* DSCP << 2 | ECN */
};

static inline bool ether_type_is_vlan(uint16_t type)
{
	return type == ETHER_VLAN || type == 0x88a8 || type == 0x9100 || type == 0x9200 ||
	       type == 0x9300;
}

/* Where the header after all of a frame's VLAN tags begins, within `length` bytes. */
static inline unsigned network_header_offset(const uint8_t *data, unsigned length)
{
	unsigned offset = ETHERNET_BYTES;

	while (offset + VLAN_BYTES <= length && ether_type_is_vlan(load_be16(data + offset - 2)))
		offset += VLAN_BYTES;
	return offset;
}

/* False if the frame is cut short or its lengths disagree. A UDP header, if named, is stored. */
static inline bool packet_parse(const struct frame *frame, struct packet *packet)
{
	const uint8_t *data = frame->data;
	unsigned l3 = ETHERNET_BYTES, l4, end;

	*packet = (struct packet){0};
	if (frame->stored < ETHERNET_BYTES + VLAN_BYTES)
		return false;
	packet->ether_type = load_be16(data + 12);
	if (packet->ether_type != ETHER_IPV4 && ether_type_is_vlan(packet->ether_type)) {
		packet->vlan = (struct vlan_tag){packet->ether_type, load_be16(data + 14)};
		packet->ether_type = load_be16(data + 16);
		l3 += VLAN_BYTES;
	}
	packet->l3 = (uint16_t)l3;

	const uint8_t *ip = data + l3;

	if (packet->ether_type == ETHER_IPV4) {
		if (frame->stored < l3 + IPV4_BYTES || ip[0] < 0x45 || ip[0] > 0x4f)
			return false;
		l4 = l3 + (ip[0] & 0xfU) * 4;
		end = l3 + load_be16(ip + 2);
		packet->protocol = ip[9];
		packet->traffic_class = ip[1];
	} else if (packet->ether_type == ETHER_IPV6) {
		if (frame->stored < l3 + IPV6_BYTES || ip[0] >> 4 != 6)
			return false;
		l4 = l3 + IPV6_BYTES;
		end = l4 + load_be16(ip + 4);
		packet->protocol = ip[6];
		packet->traffic_class = (uint8_t)(load_be16(ip) >> 4);
	} else {
		return true;
	}
	packet->l4 = (uint16_t)l4;
	packet->end = (uint16_t)end;

	unsigned headers = l4 + (packet->protocol == PROTOCOL_UDP ? UDP_BYTES : 0);

	return end <= frame->length && headers <= end && headers <= frame->stored;
}

static inline struct ip_addr packet_address(const struct frame *frame, const struct packet *packet,
                                            bool destination)
{
	const uint8_t *ip = frame->data + packet->l3;
	struct ip_addr address;

	if (packet->ether_type == ETHER_IPV4)
		return ip_from_v4(ip + (destination ? 16 : 12));
	memcpy(&address, ip + (destination ? 24 : 8), sizeof(address));
	return address;
}

static inline struct ip_addr packet_source(const struct frame *frame, const struct packet *packet)
{
	return packet_address(frame, packet, false);
}

static inline struct ip_addr packet_destination(const struct frame *frame,
                                                const struct packet *packet)
{
	return packet_address(frame, packet, true);
}

static inline bool packet_is_roce(const struct frame *frame, const struct packet *packet)
{
	if (packet->protocol != PROTOCOL_UDP)
		return false;

	uint16_t port = load_be16(frame->data + packet->l4 + 2);

	return port == ROCE_UDP_PORT || port == MRC_OTHER_UDP_PORT;
}

/*
 * Some switches that trim a frame leave its IP length as it was, so that packet_parse() fails. If
 * that is why it failed for a RoCE frame, end the packet with the frame and return true.
 */
static inline bool packet_end_trimmed_roce(const struct frame *frame, struct packet *packet)
{
	if (packet->end <= frame->length || packet->l4 + UDP_BYTES > frame->stored ||
	    !packet_is_roce(frame, packet))
		return false;
	packet->end = frame->length;
	return true;
}

/* The Internet checksum of an even number of bytes, added to a partial `sum`. */
static inline uint16_t internet_checksum(const uint8_t *data, unsigned length, uint32_t sum)
{
	for (unsigned i = 0; i < length; i += 2)
		sum += load_be16(data + i);
	sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t) ~(sum + (sum >> 16));
}

/* Replace the 16-bit word at `offset` of an IPv4 header, and mend the checksum (RFC 1624). */
static inline void ipv4_set_word(uint8_t *ip, unsigned offset, uint16_t word)
{
	uint32_t sum = (uint16_t)~load_be16(ip + 10) + (uint16_t)~load_be16(ip + offset) + word;

	store_be16(ip + offset, word);
	store_be16(ip + 10, internet_checksum(ip, 0, sum));
}

static inline void ip_set_traffic_class(uint8_t *ip, uint8_t traffic_class)
{
	if (ip[0] >> 4 == 4)
		ipv4_set_word(ip, 0, (uint16_t)(ip[0] << 8 | traffic_class));
	else
		store_be16(ip, (uint16_t)((load_be16(ip) & 0xf00f) | traffic_class << 4));
}

struct link_header {
	struct mac_addr destination, source;
	struct vlan_tag vlan;
};

struct ip_header {
	struct ip_addr destination, source;
	uint8_t protocol, traffic_class, hop_limit;
	uint16_t payload_bytes;
};

/* Each returns the bytes it wrote. */
unsigned ethernet_write(uint8_t *out, const struct link_header *link, enum ether_type type);
unsigned ip_packet_write(uint8_t *out, const struct link_header *link, const struct ip_header *ip);
