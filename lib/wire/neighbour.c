/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/neighbour.h"

/* RFC 826 */
#define ARP_BYTES 28
#define ARP_REQUEST 1
#define ARP_REPLY 2
static const uint8_t arp_ethernet_ipv4[] = {0, 1, 8, 0, 6, 4};

/* RFC 4861, sections 4.3, 4.4 and 4.6.1 */
#define ND_BYTES 24
#define ND_OPTION_BYTES 8
#define ND_SOLICITATION 135
#define ND_ADVERTISEMENT 136
#define ND_ROUTER 0x80
#define ND_SOLICITED 0x40
#define ND_OVERRIDE 0x20
#define ND_OPTION_SOURCE_MAC 1
#define ND_OPTION_TARGET_MAC 2
#define ND_HOP_LIMIT 255

static bool arp_parse(const struct frame *frame, const struct packet *packet,
                      struct neighbour_message *message)
{
	const uint8_t *arp = frame->data + packet->l3;

	if (frame->stored < packet->l3 + ARP_BYTES ||
	    memcmp(arp, arp_ethernet_ipv4, sizeof(arp_ethernet_ipv4)) != 0)
		return false;
	message->is_reply = load_be16(arp + 6) == ARP_REPLY;
	memcpy(&message->sender_mac, arp + 8, 6);
	message->sender_ip = ip_from_v4(arp + 14);
	memcpy(&message->target_mac, arp + 18, 6);
	message->target_ip = ip_from_v4(arp + 24);
	return message->is_reply || load_be16(arp + 6) == ARP_REQUEST;
}

static bool nd_parse(const struct frame *frame, const struct packet *packet,
                     struct neighbour_message *message)
{
	const uint8_t *nd = frame->data + packet->l4;
	unsigned length = packet->end - packet->l4;

	if (packet->end > frame->stored || length < ND_BYTES ||
	    (nd[0] != ND_SOLICITATION && nd[0] != ND_ADVERTISEMENT) ||
	    frame->data[packet->l3 + 7] != ND_HOP_LIMIT)
		return false;
	message->is_reply = nd[0] == ND_ADVERTISEMENT;
	message->from_router = message->is_reply && nd[4] & ND_ROUTER;
	memcpy(&message->target_mac, frame->data, 6);
	memcpy(&message->sender_mac, frame->data + 6, 6);
	message->sender_ip = packet_source(frame, packet);
	message->target_ip = packet_destination(frame, packet);
	memcpy(message->is_reply ? &message->sender_ip : &message->target_ip, nd + 8, 16);

	uint8_t wanted = message->is_reply ? ND_OPTION_TARGET_MAC : ND_OPTION_SOURCE_MAC;

	for (unsigned at = ND_BYTES; at + ND_OPTION_BYTES <= length; at += 8U * nd[at + 1]) {
		if (nd[at + 1] == 0)
			return false;
		if (nd[at] == wanted)
			memcpy(&message->sender_mac, nd + at + 2, 6);
	}
	return true;
}

bool neighbour_parse(const struct frame *frame, const struct packet *packet,
                     struct neighbour_message *message)
{
	*message = (struct neighbour_message){.vlan = packet->vlan};
	if (packet->ether_type == ETHER_ARP)
		return arp_parse(frame, packet, message);
	return packet->ether_type == ETHER_IPV6 && packet->protocol == PROTOCOL_ICMPV6 &&
	       nd_parse(frame, packet, message);
}

static unsigned arp_write(uint8_t *out, struct link_header link,
                          const struct neighbour_message *message)
{
	if (!message->is_reply)
		memset(&link.destination, 0xff, 6);
	memset(out, 0, MIN_FRAME_BYTES);

	uint8_t *arp = out + ethernet_write(out, &link, ETHER_ARP);

	memcpy(arp, arp_ethernet_ipv4, sizeof(arp_ethernet_ipv4));
	store_be16(arp + 6, message->is_reply ? ARP_REPLY : ARP_REQUEST);
	memcpy(arp + 8, &message->sender_mac, 6);
	memcpy(arp + 14, message->sender_ip.bytes + 12, 4);
	if (message->is_reply)
		memcpy(arp + 18, &message->target_mac, 6);
	memcpy(arp + 24, message->target_ip.bytes + 12, 4);
	return MIN_FRAME_BYTES;
}

static unsigned nd_write(uint8_t *out, struct link_header link,
                         const struct neighbour_message *message)
{
	struct ip_header ip = {.source = message->sender_ip,
	                       .destination = message->target_ip,
	                       .protocol = PROTOCOL_ICMPV6,
	                       .hop_limit = ND_HOP_LIMIT,
	                       .payload_bytes = ND_BYTES + ND_OPTION_BYTES};
	/* Duplicate address detection is answered to all nodes. */
	bool solicited = message->is_reply && !ip_is_zero(&message->target_ip);

	if (!message->is_reply) {
		ip.destination = (struct ip_addr){{0xff, 0x02, [11] = 0x01, [12] = 0xff}};
		memcpy(ip.destination.bytes + 13, message->target_ip.bytes + 13, 3);
	} else if (!solicited) {
		ip.destination = (struct ip_addr){{0xff, 0x02, [15] = 0x01}};
	}
	if (!solicited) {
		link.destination = (struct mac_addr){{0x33, 0x33}};
		memcpy(link.destination.bytes + 2, ip.destination.bytes + 12, 4);
	}

	unsigned l4 = ip_packet_write(out, &link, &ip);
	uint8_t *nd = out + l4;

	memset(nd, 0, ip.payload_bytes);
	nd[0] = message->is_reply ? ND_ADVERTISEMENT : ND_SOLICITATION;
	if (message->is_reply)
		nd[4] = ND_OVERRIDE | (solicited ? ND_SOLICITED : 0) |
		        (message->from_router ? ND_ROUTER : 0);
	memcpy(nd + 8, message->is_reply ? &message->sender_ip : &message->target_ip, 16);
	nd[ND_BYTES] = message->is_reply ? ND_OPTION_TARGET_MAC : ND_OPTION_SOURCE_MAC;
	nd[ND_BYTES + 1] = 1;
	memcpy(nd + ND_BYTES + 2, &message->sender_mac, 6);
	/* The pseudo-header's two addresses lie just before the message. */
	store_be16(nd + 2, internet_checksum(nd - 32, 32 + ip.payload_bytes,
	                                     ip.payload_bytes + PROTOCOL_ICMPV6));
	return l4 + ip.payload_bytes;
}

void neighbour_write(struct frame *frame, const struct neighbour_message *message)
{
	struct link_header link = {message->target_mac, message->sender_mac, message->vlan};
	unsigned length = ip_is_v4(&message->target_ip) ? arp_write(frame->data, link, message)
	                                                : nd_write(frame->data, link, message);

	frame->length = frame->stored = (uint16_t)length;
}

struct neighbour_message neighbour_reply(const struct neighbour_message *request,
                                         const struct mac_addr *owner)
{
	return (struct neighbour_message){.is_reply = true,
	                                  .vlan = request->vlan,
	                                  .sender_mac = *owner,
	                                  .sender_ip = request->target_ip,
	                                  .target_mac = request->sender_mac,
	                                  .target_ip = request->sender_ip};
}
