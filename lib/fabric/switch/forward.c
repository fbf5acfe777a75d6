/* SPDX-License-Identifier: BSD-3-Clause */
/* Where each arriving frame goes. Nothing here depends on the state of the queues. */

#include <netinet/in.h>

#include "fabric/switch/state.h"
#include "wire/neighbour.h"

#define NEIGHBOUR_PRIORITY 7
#define IPV4_TTL_OFFSET 8
#define IPV6_HOP_LIMIT_OFFSET 7
#define IPV4_FLOW_BYTES 48
#define IPV6_FLOW_BYTES 64

/* In place of a test port: the frame needs no route, being gone, flooded or a pause. */
#define NO_HOST NO_INDEX

G_GNUC_NO_INLINE static uint32_t drop(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                                      enum drop_reason reason)
{
	switch_drop(sw, port, frame, reason);
	frame->flags = 0;
	return NO_HOST;
}

static uint32_t host_at(const struct fabric_switch *sw, uint32_t port)
{
	return sw->site->topology->nodes[sw->node].ports[port].peer;
}

static const struct directory_entry *find_ip(const struct fabric_switch *sw,
                                             const struct ip_addr *ip)
{
	return directory_find(sw->site->directory, directory_ip_key(ip));
}

static uint32_t answer_for_gateway(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                                   const struct neighbour_message *request)
{
	struct neighbour_message reply = neighbour_reply(request, &fabric_mac);
	struct frame answer = *frame;

	if (!sw->hooks.allocate(sw->hooks.context, &answer))
		return drop(sw, port, frame, DROP_NO_MBUF);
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

	if (owner == DIRECTORY_GATEWAY)
		return answer_for_gateway(sw, port, frame, request);
	if (ip_is_zero(&request->sender_ip) || ip_equal(&request->sender_ip, &request->target_ip)) {
		frame->flags |= FRAME_FLOOD;
		return NO_HOST;
	}
	if (owner != NO_INDEX)
		return owner;
	if (!sw->site->directory->learns)
		return drop(sw, port, frame, DROP_NO_ROUTE);
	frame->flags |= FRAME_FLOOD | FRAME_FLOOD_BACK;
	return NO_HOST;
}

static uint32_t route(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                      const struct packet *packet, const struct directory_entry *owner)
{
	if (!switch_make_writable(sw, frame))
		return drop(sw, port, frame, DROP_NO_MBUF);
	memcpy(frame->data, &owner->mac, sizeof(owner->mac));
	memcpy(frame->data + sizeof(owner->mac), &fabric_mac, sizeof(fabric_mac));
	if (packet->vlan.tpid && owner->vlan.tpid)
		store_be16(frame->data + ETHERNET_BYTES,
		           (packet->vlan.tci & 0xf000) | (owner->vlan.tci & 0x0fff));
	frame->flags |= FRAME_ROUTED;
	return owner->host;
}

/* For a destination MAC that no test port has. */
G_GNUC_NO_INLINE static uint32_t route_or_flood(struct fabric_switch *sw, uint32_t port,
                                                struct frame *frame, const struct packet *packet)
{
	static const uint8_t link_local[] = {0x01, 0x80, 0xc2, 0x00, 0x00};

	if (packet->l4 && !(frame->data[0] & 1)) {
		struct ip_addr destination = packet_destination(frame, packet);
		const struct directory_entry *owner = find_ip(sw, &destination);

		if (owner->host < DIRECTORY_GATEWAY)
			return route(sw, port, frame, packet, owner);
	}
	if (!memcmp(frame->data, &fabric_mac, sizeof(fabric_mac)) ||
	    !memcmp(frame->data, link_local, sizeof(link_local)) ||
	    sw->site->topology->host_count == 1)
		return drop(sw, port, frame, DROP_NO_ROUTE);
	frame->flags |= FRAME_FLOOD;
	return NO_HOST;
}

static inline uint32_t find_destination(struct fabric_switch *sw, uint32_t port,
                                        struct frame *frame, const struct packet *packet)
{
	uint32_t host = directory_find(sw->site->directory, directory_mac_key(frame->data))->host;

	return host != NO_INDEX ? host : route_or_flood(sw, port, frame, packet);
}

G_GNUC_NO_INLINE static uint32_t classify_other(struct fabric_switch *sw, uint32_t port,
                                                struct frame *frame, const struct packet *packet)
{
	struct directory *directory = sw->site->directory;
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
	if (directory->learns && !ip_is_zero(&message.sender_ip))
		directory_add_ip(directory, &message.sender_ip, &message.sender_mac, message.vlan,
		                 host_at(sw, port));
	if (message.is_reply)
		return find_destination(sw, port, frame, packet);
	return find_neighbour(sw, port, frame, &message);
}

static uint16_t hash_of(const struct frame *frame, const struct packet *packet)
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

G_GNUC_NO_INLINE static void learn_source(struct fabric_switch *sw, uint32_t port,
                                          const struct frame *frame)
{
	struct mac_addr source;

	memcpy(&source, frame->data + sizeof(source), sizeof(source));
	if (!(source.bytes[0] & 1) && !mac_equal(&source, &fabric_mac))
		directory_add_mac(sw->site->directory, &source, host_at(sw, port));
}

/* Read the headers of a frame from a test port, and return the test port that it is for. */
static inline uint32_t classify(struct fabric_switch *sw, uint32_t port, struct frame *frame)
{
	struct packet packet;

	if (G_UNLIKELY(!packet_parse(frame, &packet)))
		return drop(sw, port, frame, DROP_MALFORMED);
	frame->flags = 0;
	frame->priority = sw->settings->dscp_to_priority[packet.traffic_class >> 2];
	frame->hash = sw->among_others ? hash_of(frame, &packet) : 0;
	if (G_UNLIKELY(sw->site->directory->learns))
		learn_source(sw, port, frame);
	if (G_UNLIKELY(packet.protocol != PROTOCOL_UDP))
		return classify_other(sw, port, frame, &packet);
	return find_destination(sw, port, frame, &packet);
}

G_GNUC_NO_INLINE static bool spend_hop(struct fabric_switch *sw, uint32_t port, struct frame *frame)
{
	struct packet packet;

	packet_parse(frame, &packet);

	/* Routing made the frame writable at the first switch. */
	uint8_t *ip = frame->data + packet.l3;
	bool v4 = packet.ether_type == ETHER_IPV4;

	if (ip[v4 ? IPV4_TTL_OFFSET : IPV6_HOP_LIMIT_OFFSET] <= 1) {
		drop(sw, port, frame, DROP_HOP_LIMIT);
		return false;
	}
	if (v4)
		ipv4_set_word(ip, IPV4_TTL_OFFSET, load_be16(ip + IPV4_TTL_OFFSET) - 0x100);
	else
		ip[IPV6_HOP_LIMIT_OFFSET]--;
	return true;
}

G_GNUC_NO_INLINE static unsigned balance(struct fabric_switch *sw, struct switch_port *port,
                                         const struct frame *frame, unsigned first_choice,
                                         unsigned count)
{
	struct flow_slot *flow = &port->flows[frame->hash % FLOW_SLOTS];

	if (sw->settings->balance == BALANCE_SPRAY)
		return (first_choice + flow->choice++) % count;
	if (frame->time - flow->seen > sw->settings->flowlet_gap)
		flow->choice = (uint32_t)(random_next(&port->ingress_random) >> 33);
	flow->seen = frame->time;
	return (first_choice + flow->choice) % count;
}

static inline uint16_t next_hop(struct fabric_switch *sw, struct switch_port *port,
                                const struct frame *frame, uint32_t host)
{
	const struct routes *routes = sw->site->routes;
	struct host_place at = routes->hosts[host];

	if (at.switch_index == sw->index)
		return at.port;

	const struct switch_routes *own = &routes->switches[sw->index];
	const struct next_hops *hops = own->to_edge[at.edge];

	if (hops->count <= 1)
		return hops->count ? hops->ports[0] : NO_PORT;

	unsigned choice = ecmp_choice(own, (uint16_t)frame->hash, hops->count);

	return hops->ports[port->flows ? balance(sw, port, frame, choice, hops->count) : choice];
}

/* The link of port `at` is that of the frame's ingress or egress. */
G_GNUC_NO_INLINE static bool lost_on_link(struct fabric_switch *sw, struct switch_port *ingress,
                                          uint32_t at, struct frame *frame, double loss)
{
	struct switch_port *port = &sw->ports[at];

	if (port->down) {
		drop(sw, at, frame, DROP_LINK_DOWN);
		return true;
	}
	if (!loss || frame->flags & (FRAME_PAUSE | FRAME_NEIGHBOUR) ||
	    random_unit(&ingress->ingress_random) >= loss)
		return false;
	fault_toll_add(&port->toll, 1, frame->time);
	drop(sw, at, frame, DROP_LOSS);
	return true;
}

G_GNUC_NO_INLINE static bool lost_on_arrival(struct fabric_switch *sw, uint32_t index,
                                             struct frame *frame)
{
	struct switch_port *port = &sw->ports[index];

	if (lost_on_link(sw, port, index, frame, port->link_loss))
		return true;
	if (!sw->settings->loss || frame->flags & (FRAME_PAUSE | FRAME_NEIGHBOUR) ||
	    random_unit(&port->ingress_random) >= sw->settings->loss)
		return false;
	drop(sw, index, frame, DROP_LOSS);
	return true;
}

static inline uint16_t choose_egress(struct fabric_switch *sw, uint32_t index, struct frame *frame,
                                     uint32_t host)
{
	struct switch_port *port = &sw->ports[index];

	frame->hash = host << 16 | (uint16_t)frame->hash;
	if (G_UNLIKELY(frame->flags & FRAME_ROUTED) && !spend_hop(sw, index, frame))
		return NO_PORT;

	uint16_t egress = next_hop(sw, port, frame, host);

	if (G_UNLIKELY(egress == NO_PORT)) {
		fault_toll_add(&sw->unroutable, 1, frame->time);
		drop(sw, index, frame, DROP_NO_ROUTE);
		return NO_PORT;
	}
	if (G_UNLIKELY(sw->any_impaired)) {
		/* Between switches, the receiving end draws the link's losses. */
		const struct switch_port *out = &sw->ports[egress];

		if (lost_on_link(sw, port, egress, frame, out->faces_host ? out->link_loss : 0))
			return NO_PORT;
	}
	prefetch(&sw->ports[egress].out);
	prefetch(&sw->ports[egress].backlog);
	prefetch(&sw->ports[egress].queues[frame->priority]);
	frame->flags = (frame->flags & ~FRAME_LOSSLESS) | (port->lossless >> frame->priority & 1);
	return egress;
}

uint16_t switch_forward_copy(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                             uint32_t host)
{
	return choose_egress(sw, port, frame, host);
}

static uint16_t forward_one(struct fabric_switch *sw, uint32_t index, struct frame *frame)
{
	const struct switch_port *port = &sw->ports[index];
	uint32_t host;

	if (port->faces_host)
		host = classify(sw, index, frame);
	else
		host = frame->flags & FRAME_PAUSE ? NO_HOST : frame->hash >> 16;
	if (G_UNLIKELY(host == NO_HOST && !frame->flags))
		return NO_PORT;
	if (G_UNLIKELY(port->impaired) && lost_on_arrival(sw, index, frame))
		return NO_PORT;
	return host == NO_HOST ? NO_PORT : choose_egress(sw, index, frame, host);
}

/*
 * How many leading bytes a frame must share with this one to be of the same flow. They take in the
 * UDP ports, but not the PSN. 0 if that cannot be told so simply.
 */
static inline unsigned flow_bytes(const struct frame *frame)
{
	if (frame->stored < IPV4_FLOW_BYTES)
		return 0;

	const uint8_t *type = frame->data + 12;

	if (load_be16(type) == ETHER_VLAN)
		type += VLAN_BYTES;
	if (load_be16(type) == ETHER_IPV4 && type[2] == 0x45)
		return IPV4_FLOW_BYTES;
	return load_be16(type) == ETHER_IPV6 && frame->stored >= IPV6_FLOW_BYTES ? IPV6_FLOW_BYTES
	                                                                         : 0;
}

static inline bool same_bytes(const uint8_t *a, const uint8_t *b, unsigned count)
{
	typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));
	const block *x = (const block *)a, *y = (const block *)b;
	block differ = (x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]);

	if (count == IPV6_FLOW_BYTES)
		differ |= x[3] ^ y[3];
	return !(differ[0] | differ[1]);
}

static inline void copy_bytes(uint8_t *to, const uint8_t *from, unsigned count)
{
	memcpy(to, from, IPV4_FLOW_BYTES);
	if (count == IPV6_FLOW_BYTES)
		memcpy(to + IPV4_FLOW_BYTES, from + IPV4_FLOW_BYTES,
		       IPV6_FLOW_BYTES - IPV4_FLOW_BYTES);
}

/*
 * Frames come in runs of one flow and length. Send those that follow `first` the same way without
 * further thought, and return the end of the run. `as_sent` is how the first began before any
 * routing.
 */
static inline struct frame *forward_run(const struct switch_port *port, struct frame *first,
                                        const uint8_t *as_sent, unsigned compared, time_ps until)
{
	struct frame *frame = first + 1, *tail = port->in.tail;

	if (port->faces_host && !compared)
		return frame;
	for (; frame < tail && frame->time < until && frame->length == first->length; frame++) {
		if (compared ? frame->stored != first->stored ||
		                       !same_bytes(frame->data, as_sent, compared)
		             : frame->hash != first->hash || frame->priority != first->priority ||
		                       frame->flags & ~FRAME_LOSSLESS)
			break;
		if (first->flags & FRAME_ROUTED)
			copy_bytes(frame->data, first->data, compared);
		frame->hash = first->hash;
		frame->port = first->port;
		frame->priority = first->priority;
		frame->flags = first->flags;
	}
	return frame;
}

/* Flattened, as this is the path of nearly every frame. */
__attribute__((flatten)) void switch_forward(struct fabric_switch *sw, uint32_t index,
                                             time_ps until, struct demand *demand)
{
	struct switch_port *port = &sw->ports[index];
	struct frame *frame = port->in.head, *tail = port->in.tail;
	bool flows_keep_their_way = !port->impaired && !sw->any_impaired && !port->flows;
	/* Routing changes the same bytes of a whole run, where they are compared and need no copy.
	 */
	uint8_t run_flags =
		FRAME_LOSSLESS | (port->faces_host && !sw->hooks.make_writable ? FRAME_ROUTED : 0);
	uint8_t as_sent[IPV6_FLOW_BYTES] = {0};
	uint64_t bytes[2] = {0}, pauses = 0;

	while (frame < tail && frame->time < until) {
		struct frame *first = frame++;
		unsigned compared = port->faces_host ? flow_bytes(first) : 0;

		if (compared)
			copy_bytes(as_sent, first->data, compared);
		first->port = forward_one(sw, index, first);
		if (G_UNLIKELY(first->flags & ~run_flags || first->port == NO_PORT)) {
			demand->special |= first->flags & (FRAME_PAUSE | FRAME_FLOOD);
			if (first->flags & FRAME_PAUSE) {
				pauses++;
				continue;
			}
		} else if (flows_keep_their_way) {
			frame = forward_run(port, first, as_sent, compared, until);
		}
		bytes[first->flags & FRAME_LOSSLESS] +=
			(uint64_t)(frame - first) * frame_counted_bytes(first->length);
	}
	port->due = (uint32_t)(frame - port->in.head);
	port->frames_rx += port->due - pauses;
	port->bytes_rx += bytes[0] + bytes[1];
	demand->bytes[0] += bytes[0];
	demand->bytes[1] += bytes[1];
	FOR_EACH_PRIORITY (priority, port->lossless)
		demand->most_ingress =
			MAX(demand->most_ingress, port->shared_used[priority] + bytes[1]);
}
