/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The port by which each arriving frame leaves. Nothing here depends on the state of the queues: a
 * choice that does is left to adaptive.h.
 */

#include "fabric/switch/classify.h"

#define IPV4_TTL_OFFSET 8
#define IPV6_HOP_LIMIT_OFFSET 7
#define IPV4_FLOW_BYTES 42
#define IPV6_FLOW_BYTES 64

G_GNUC_NO_INLINE static bool decrement_ttl(struct fabric_switch *sw, uint32_t port,
                                           struct frame *frame)
{
	struct packet packet;

	packet_parse(frame, &packet);

	/* Routing made the frame writable at the first switch. */
	uint8_t *ip = frame->data + packet.l3;
	bool v4 = packet.ether_type == ETHER_IPV4;

	if (ip[v4 ? IPV4_TTL_OFFSET : IPV6_HOP_LIMIT_OFFSET] <= 1) {
		drop_arrival(sw, port, frame, DROP_HOP_LIMIT);
		return false;
	}
	if (v4)
		ipv4_set_word(ip, IPV4_TTL_OFFSET, load_be16(ip + IPV4_TTL_OFFSET) - 0x100);
	else
		ip[IPV6_HOP_LIMIT_OFFSET]--;
	return true;
}

G_GNUC_NO_INLINE static unsigned balance(struct fabric_switch *sw, struct switch_port *port,
                                         struct frame *frame, unsigned first_choice, unsigned count)
{
	struct flow_slot *flow = &port->flows[frame->hash % FLOW_SLOTS];

	if (sw->loads) {
		frame->flags |= FRAME_UNDECIDED;
		return first_choice;
	}
	if (sw->settings->balance == BALANCE_SPRAY)
		return (first_choice + flow->choice++) % count;
	if (frame->time - flow->seen > sw->settings->flowlet_gap)
		flow->choice = (uint32_t)(random_next(&port->ingress_random) >> 33);
	flow->seen = frame->time;
	return (first_choice + flow->choice) % count;
}

static inline uint16_t next_hop(struct fabric_switch *sw, struct switch_port *port,
                                struct frame *frame, uint32_t host)
{
	const struct routes *routes = sw->common->routes;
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
		drop_arrival(sw, at, frame, DROP_LINK_DOWN);
		return true;
	}
	if (!loss || frame->flags & (FRAME_PAUSE | FRAME_NEIGHBOUR) ||
	    random_unit(&ingress->ingress_random) >= loss)
		return false;
	fault_losses_add(&port->losses, 1, frame->time);
	drop_arrival(sw, at, frame, DROP_LOSS);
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
	drop_arrival(sw, index, frame, DROP_LOSS);
	return true;
}

static inline uint16_t choose_egress(struct fabric_switch *sw, uint32_t index, struct frame *frame,
                                     uint32_t host)
{
	struct switch_port *port = &sw->ports[index];

	frame->hash = host << 16 | (uint16_t)frame->hash;
	if (G_UNLIKELY(frame->flags & FRAME_ROUTED) && !decrement_ttl(sw, index, frame))
		return NO_PORT;

	uint16_t egress = next_hop(sw, port, frame, host);

	if (G_UNLIKELY(egress == NO_PORT)) {
		fault_losses_add(sw->unroutable, 1, frame->time);
		drop_arrival(sw, index, frame, DROP_NO_ROUTE);
		return NO_PORT;
	}
	if (G_UNLIKELY(sw->any_impaired) && !(frame->flags & FRAME_UNDECIDED)) {
		/* Between switches, the receiving end draws the link's losses. */
		const struct switch_port *out = &sw->ports[egress];

		if (lost_on_link(sw, port, egress, frame, out->faces_host ? out->link_loss : 0))
			return NO_PORT;
	}
	prefetch(&sw->ports[egress].out);
	prefetch(&sw->ports[egress].backlog);
	prefetch(&sw->ports[egress].queues[frame->priority]);
	frame->flags = (frame->flags & ~(FRAME_LOSSLESS | FRAME_TRIMMED)) |
	               (port->lossless >> frame->priority & 1);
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
 * UDP ports, even after a VLAN tag, but not the PSN. 0 if that cannot be told so simply.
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

typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));

/* Those bytes, in registers. The blocks overlap, and the third is 0 for IPv4. */
struct flow_key {
	block blocks[4];
};

static inline struct flow_key flow_key_of(const uint8_t *data, unsigned count)
{
	const block *blocks = (const block *)data;

	return (struct flow_key){{blocks[0], blocks[1],
	                          count == IPV6_FLOW_BYTES ? blocks[2] : (block){0},
	                          *(const block *)(data + count - sizeof(block))}};
}

static inline bool has_key(const uint8_t *data, const struct flow_key *key, unsigned count)
{
	struct flow_key own = flow_key_of(data, count);
	block differ = (own.blocks[0] ^ key->blocks[0]) | (own.blocks[1] ^ key->blocks[1]) |
	               (own.blocks[3] ^ key->blocks[3]);

	if (count == IPV6_FLOW_BYTES)
		differ |= own.blocks[2] ^ key->blocks[2];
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
                                        const struct flow_key *as_sent, unsigned compared,
                                        time_ps until)
{
	struct frame *frame = first + 1, *tail = port->in.tail;
	/* One by one, as they were written: a wider load would wait for the stores. */
	uint32_t hash = first->hash;
	uint16_t length = first->length, stored = first->stored, egress = first->port;
	uint8_t priority = first->priority, flags = first->flags;

	if (port->faces_host && !compared)
		return frame;
	for (; frame < tail && frame->time < until && frame->length == length; frame++) {
		if (compared ? frame->stored != stored || !has_key(frame->data, as_sent, compared)
		             : frame->hash != hash || frame->priority != priority ||
		                       frame->flags & ~FRAME_LOSSLESS)
			break;
		if (G_UNLIKELY(flags & FRAME_ROUTED))
			copy_bytes(frame->data, first->data, compared);
		frame->hash = hash;
		frame->port = egress;
		frame->priority = priority;
		frame->flags = flags;
	}
	return frame;
}

/* Flattened, as this is the path of nearly every frame. */
__attribute__((flatten)) void switch_forward(struct fabric_switch *sw, uint32_t index,
                                             time_ps until, struct demand *demand)
{
	struct switch_port *port = &sw->ports[index];
	struct frame *frame = port->in.head, *tail = port->in.tail;
	bool paths_are_fixed = !port->impaired && !sw->any_impaired && !port->flows;
	/* Routing changes a whole run alike, if its bytes are compared and can change in place. */
	uint8_t run_flags =
		FRAME_LOSSLESS | (port->faces_host && !sw->hooks.make_writable ? FRAME_ROUTED : 0);
	struct flow_key as_sent = {0};
	uint64_t bytes[2] = {0}, pauses = 0;

	while (frame < tail && frame->time < until) {
		struct frame *first = frame++;
		unsigned compared = port->faces_host ? flow_bytes(first) : 0;

		if (compared)
			as_sent = flow_key_of(first->data, compared);
		first->port = forward_one(sw, index, first);
		if (G_UNLIKELY(first->flags & ~run_flags || first->port == NO_PORT)) {
			demand->special |=
				first->flags & (FRAME_PAUSE | FRAME_FLOOD | FRAME_UNDECIDED);
			if (first->flags & FRAME_PAUSE) {
				pauses++;
				continue;
			}
			/* Its copies must draw their losses and paths before later frames do. */
			if (first->flags & FRAME_FLOOD)
				tail = frame;
		} else if (paths_are_fixed) {
			/* A constant gives the usual case a loop of its own. */
			frame = compared == IPV4_FLOW_BYTES
			                ? forward_run(port, first, &as_sent, IPV4_FLOW_BYTES, until)
			                : forward_run(port, first, &as_sent, compared, until);
		}
		bytes[first->flags & FRAME_LOSSLESS] +=
			(uint64_t)(frame - first) * frame_counted_bytes(first->length);
	}
	port->due = (uint32_t)(frame - port->in.head);
	port->frames_rx += port->due - pauses;
	port->bytes_rx += bytes[0] + bytes[1];
	demand->bytes[0] += bytes[0];
	demand->bytes[1] += bytes[1];
	demand->most_ingress = MAX(demand->most_ingress, bytes[1]);
}
