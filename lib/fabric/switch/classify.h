/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which test port a frame is for. The usual case is here, to be inlined; the rest is apart. */

#include <netinet/in.h>

#include "fabric/switch/state.h"

/* In place of a test port: the frame needs no route, being gone, flooded or a pause. */
#define NO_HOST NO_INDEX

/* Its view stays in the port's queue, with no flags. Returns NO_HOST. */
uint32_t drop_arrival(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                      enum drop_reason reason);

/* For a destination MAC that no test port has. */
uint32_t route_or_flood(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                        const struct packet *packet);

/* For what is not UDP: pauses, ARP and ND among it. */
uint32_t classify_other(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                        const struct packet *packet);

/* For a frame that packet_parse() refuses. It is malformed, unless a switch has trimmed it. */
uint32_t classify_short(struct fabric_switch *sw, uint32_t port, struct frame *frame);

void learn_source(struct fabric_switch *sw, uint32_t port, const struct frame *frame);

static inline uint32_t find_destination(struct fabric_switch *sw, uint32_t port,
                                        struct frame *frame, const struct packet *packet)
{
	uint32_t host =
		address_table_find(sw->common->addresses, address_mac_key(frame->data))->host;

	return host != NO_INDEX ? host : route_or_flood(sw, port, frame, packet);
}

static inline uint16_t hash_of(const struct frame *frame, const struct packet *packet)
{
	if (!packet->l4)
		return (uint16_t)hash_mix(load_be64(frame->data) ^ load_be32(frame->data + 8));

	struct ip_addr source = packet_source(frame, packet);
	struct ip_addr destination = packet_destination(frame, packet);
	bool has_ports = (packet->protocol == PROTOCOL_UDP || packet->protocol == IPPROTO_TCP) &&
	                 packet->l4 + 4 <= frame->stored;
	uint32_t ports = has_ports ? load_be32(frame->data + packet->l4) : 0;

	return flow_hash(&source, &destination, packet->protocol, ports >> 16, (uint16_t)ports);
}

static inline void note_headers(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                                const struct packet *packet)
{
	frame->flags = 0;
	frame->priority = sw->settings->dscp_to_priority[packet->traffic_class >> 2];
	frame->hash = sw->among_others ? hash_of(frame, packet) : 0;
	if (G_UNLIKELY(sw->common->addresses->learns))
		learn_source(sw, port, frame);
}

/* Read the headers of a frame from a test port, and return the test port that it is for. */
static inline uint32_t classify(struct fabric_switch *sw, uint32_t port, struct frame *frame)
{
	struct packet packet;

	if (G_UNLIKELY(!packet_parse(frame, &packet)))
		return classify_short(sw, port, frame);
	note_headers(sw, port, frame, &packet);
	if (G_UNLIKELY(packet.protocol != PROTOCOL_UDP))
		return classify_other(sw, port, frame, &packet);
	return find_destination(sw, port, frame, &packet);
}
