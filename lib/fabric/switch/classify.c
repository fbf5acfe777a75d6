/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/classify.h"

#include "fabric/switch/trim.h"
#include "wire/neighbour.h"

#define NEIGHBOUR_PRIORITY 7

G_GNUC_NO_INLINE uint32_t drop_arrival(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                                       enum drop_reason reason)
{
	frame->flags = 0;
	switch_drop(sw, port, frame, reason);
	return NO_HOST;
}

static uint32_t host_at(const struct fabric_switch *sw, uint32_t port)
{
	return sw->common->topology->nodes[sw->node].ports[port].peer;
}

static const struct address_entry *find_ip(const struct fabric_switch *sw, const struct ip_addr *ip)
{
	return address_table_find(sw->common->addresses, address_ip_key(ip));
}

static uint32_t answer_for_gateway(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                                   const struct neighbour_message *request)
{
	struct neighbour_message reply = neighbour_reply(request, &fabric_mac);
	struct frame answer = *frame;

	if (!sw->hooks.allocate(sw->hooks.context, &answer))
		return drop_arrival(sw, port, frame, DROP_NO_MBUF);
	switch_release(sw, frame);
	reply.from_router = true;
	neighbour_write(&answer, &reply);
	*frame = answer;
	return host_at(sw, port);
}

/* A request goes only to the owner of the address if that is known, as with ARP suppression. */
static uint32_t find_neighbour(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                               const struct neighbour_message *request)
{
	uint32_t owner = find_ip(sw, &request->target_ip)->host;

	if (owner == ADDRESS_GATEWAY)
		return answer_for_gateway(sw, port, frame, request);
	if (ip_is_zero(&request->sender_ip) || ip_equal(&request->sender_ip, &request->target_ip)) {
		frame->flags |= FRAME_FLOOD;
		return NO_HOST;
	}
	if (owner != NO_INDEX)
		return owner;
	if (!sw->common->addresses->learns)
		return drop_arrival(sw, port, frame, DROP_NO_ROUTE);
	frame->flags |= FRAME_FLOOD | FRAME_FLOOD_BACK;
	return NO_HOST;
}

static uint32_t route(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                      const struct packet *packet, const struct address_entry *owner)
{
	if (!switch_make_writable(sw, frame))
		return drop_arrival(sw, port, frame, DROP_NO_MBUF);
	memcpy(frame->data, &owner->mac, sizeof(owner->mac));
	memcpy(frame->data + sizeof(owner->mac), &fabric_mac, sizeof(fabric_mac));
	if (packet->vlan.tpid && owner->vlan.tpid)
		store_be16(frame->data + ETHERNET_BYTES,
		           (packet->vlan.tci & 0xf000) | (owner->vlan.tci & 0x0fff));
	frame->flags |= FRAME_ROUTED;
	return owner->host;
}

G_GNUC_NO_INLINE uint32_t route_or_flood(struct fabric_switch *sw, uint32_t port,
                                         struct frame *frame, const struct packet *packet)
{
	static const uint8_t link_local[] = {0x01, 0x80, 0xc2, 0x00, 0x00};

	if (packet->l4 && !(frame->data[0] & 1)) {
		struct ip_addr destination = packet_destination(frame, packet);
		const struct address_entry *owner = find_ip(sw, &destination);

		if (owner->host < ADDRESS_GATEWAY)
			return route(sw, port, frame, packet, owner);
	}
	if (!memcmp(frame->data, &fabric_mac, sizeof(fabric_mac)) ||
	    !memcmp(frame->data, link_local, sizeof(link_local)) ||
	    sw->common->topology->host_count == 1)
		return drop_arrival(sw, port, frame, DROP_NO_ROUTE);
	frame->flags |= FRAME_FLOOD;
	return NO_HOST;
}

G_GNUC_NO_INLINE uint32_t classify_other(struct fabric_switch *sw, uint32_t port,
                                         struct frame *frame, const struct packet *packet)
{
	struct address_table *table = sw->common->addresses;
	struct neighbour_message message;

	if (packet->ether_type == ETHER_MAC_CONTROL) {
		frame->flags = FRAME_PAUSE;
		return NO_HOST;
	}
	if (!packet->l4)
		frame->priority = packet->vlan.tci >> 13;
	if (!neighbour_parse(frame, packet, &message))
		return find_destination(sw, port, frame, packet);
	frame->flags = FRAME_NEIGHBOUR;
	frame->priority = NEIGHBOUR_PRIORITY;
	if (table->learns && !ip_is_zero(&message.sender_ip))
		address_table_add_ip(table, &message.sender_ip, &message.sender_mac, message.vlan,
		                     host_at(sw, port));
	if (message.is_reply)
		return find_destination(sw, port, frame, packet);
	return find_neighbour(sw, port, frame, &message);
}

G_GNUC_NO_INLINE uint32_t classify_short(struct fabric_switch *sw, uint32_t port,
                                         struct frame *frame)
{
	struct packet packet;

	if (!switch_parse(sw, frame, &packet))
		return drop_arrival(sw, port, frame, DROP_MALFORMED);
	note_headers(sw, port, frame, &packet);
	return find_destination(sw, port, frame, &packet);
}

G_GNUC_NO_INLINE void learn_source(struct fabric_switch *sw, uint32_t port,
                                   const struct frame *frame)
{
	struct mac_addr source;

	memcpy(&source, frame->data + sizeof(source), sizeof(source));
	if (!(source.bytes[0] & 1) && !mac_equal(&source, &fabric_mac))
		address_table_add_mac(sw->common->addresses, &source, host_at(sw, port));
}
