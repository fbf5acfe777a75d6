/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/skip_route.h"

#include "fabric/faults.h"
#include "fabric/switch/buffer.h"
#include "fabric/switch/classify.h"

/* Rates that add up to a link's speed may differ from it in their last bits. */
#define LOAD_ERROR 1e-9

/* The ports by which a route leaves a switch. */
struct exits {
	struct fabric_switch *sw;
	const struct topology_port *cables;
	const uint16_t *ports;
	unsigned count;
	double weight; /* of them all */
};

static const struct topology_port *first_cable(const struct fabric *fabric, uint32_t host)
{
	return &fabric->common.topology->nodes[host].ports[0];
}

static bool leads_to_switch(const struct fabric *fabric, const struct topology_port *cable)
{
	return topology_is_switch(fabric->common.topology, cable->peer);
}

static struct switch_port *far_end(const struct fabric *fabric, const struct topology_port *cable)
{
	return &fabric_switch_at(fabric, cable->peer)->ports[cable->peer_port];
}

static double bytes_per_ps(double speed_bps)
{
	return speed_bps / 8 / PS_PER_S;
}

static double weight_of(const struct switch_port *port)
{
	return (double)(port->bytes_tx + 1);
}

static struct exits exits_of(const struct fabric *fabric, const struct skip_route *route,
                             uint32_t node, bool spreads)
{
	const struct routes *routes = fabric->common.routes;
	struct exits exits = {.sw = fabric_switch_at(fabric, node),
	                      .cables = fabric->common.topology->nodes[node].ports};

	exits.count = routes_next_hops(routes, node, route->to, &exits.ports);
	if (!spreads && exits.count > 1) {
		exits.ports +=
			ecmp_choice(&routes->switches[exits.sw->index], route->hash, exits.count);
		exits.count = 1;
	}
	for (unsigned i = 0; i < exits.count; i++)
		exits.weight += weight_of(&exits.sw->ports[exits.ports[i]]);
	return exits;
}

/* As classify(), but with no effect on the frame or the switch. */
static uint32_t destination_of(const struct fabric *fabric, const struct frame *frame,
                               const struct packet *packet)
{
	const struct address_table *table = fabric->common.addresses;
	uint32_t host = address_table_find(table, address_mac_key(frame->data))->host;

	if (host != NO_INDEX || !packet->l4 || frame->data[0] & 1)
		return host;

	struct ip_addr ip = packet_destination(frame, packet);

	host = address_table_find(table, address_ip_key(&ip))->host;
	return host < ADDRESS_GATEWAY ? host : NO_INDEX;
}

/* False if the routes lead nowhere. */
static bool add_links(const struct fabric *fabric, struct skip_route *route, uint32_t room)
{
	const struct topology *topology = fabric->common.topology;
	const struct topology_port *cable = first_cable(fabric, route->from);
	uint32_t link = topology_channel(topology, route->from, 0);

	route->line_bytes_per_ps = bytes_per_ps(topology->links[cable->link].speed_bps);
	while (route->link_count < room) {
		uint32_t node = cable->peer;

		route->links[route->link_count++] = link;
		route->delay += topology->links[cable->link].delay;
		if (route->is_pause || !leads_to_switch(fabric, cable))
			return true;

		struct exits exits = exits_of(fabric, route, node, false);

		if (!exits.count)
			break;
		cable = &exits.cables[*exits.ports];
		link = topology_channel(topology, node, *exits.ports);
		route->store_ps_per_byte +=
			1 / bytes_per_ps(exits.sw->ports[*exits.ports].speed_bps);
	}
	return false;
}

struct skip_route *skip_route_new(const struct fabric *fabric, uint32_t from,
                                  const struct frame *frame, bool spreads)
{
	const struct topology_port *cable = first_cable(fabric, from);
	bool is_direct = !leads_to_switch(fabric, cable);
	struct skip_route head = {.from = from};
	struct packet packet;

	if (!packet_parse(frame, &packet) || packet.ether_type == ETHER_ARP ||
	    packet.protocol == PROTOCOL_ICMPV6)
		return NULL;
	head.is_pause = packet.ether_type == ETHER_MAC_CONTROL;
	if (head.is_pause && !pause_parse(frame, &packet, &head.pause))
		return NULL;
	head.to = is_direct       ? cable->peer
	          : head.is_pause ? from
	                          : destination_of(fabric, frame, &packet);
	if (head.to == NO_INDEX)
		return NULL;
	head.hash = hash_of(frame, &packet);
	head.priority = packet.l4 ? skip_route_priority_of(fabric, packet.traffic_class)
	                          : (uint8_t)(packet.vlan.tci >> 13);

	uint32_t room = is_direct ? 1 : routes_hop_count(fabric->common.routes, from, head.to) + 1;
	struct skip_route *route = g_malloc(sizeof(head) + room * sizeof(uint32_t));

	*route = head;
	route->spreads = room > 2 && (spreads || fabric_moves_flows(fabric));
	route->in_flowlets = room > 2 && fabric->common.settings->balance == BALANCE_FLOWLET;
	if (!add_links(fabric, route, room))
		g_clear_pointer(&route, g_free);
	return route;
}

static bool load_link(double *sum, double load, double capacity)
{
	*sum = load > 0 ? *sum + load : 0;
	return *sum <= capacity * (1 + LOAD_ERROR);
}

static bool load_beyond(const struct fabric *fabric, const struct skip_route *route,
                        const struct topology_port *cable, double load, double *loads)
{
	if (route->is_pause || !leads_to_switch(fabric, cable))
		return true;

	struct exits exits = exits_of(fabric, route, cable->peer, route->spreads);
	bool fits = true;

	for (const uint16_t *port = exits.ports; port < exits.ports + exits.count; port++) {
		uint32_t channel = topology_channel(fabric->common.topology, cable->peer, *port);

		fits &= load_link(&loads[channel], load / exits.count,
		                  bytes_per_ps(exits.sw->ports[*port].speed_bps));
		fits &= load_beyond(fabric, route, &exits.cables[*port], load / exits.count, loads);
	}
	return fits;
}

bool skip_route_load(const struct fabric *fabric, const struct skip_route *route, double load,
                     double *loads)
{
	bool fits = load_link(&loads[route->links[0]], load, route->line_bytes_per_ps);

	return load_beyond(fabric, route, first_cable(fabric, route->from), load, loads) && fits;
}

uint8_t skip_route_priority_of(const struct fabric *fabric, uint8_t traffic_class)
{
	return fabric->common.settings->dscp_to_priority[traffic_class >> 2];
}

static void check_beyond(const struct fabric *fabric, const struct skip_route *route,
                         const struct topology_port *cable, struct skip_route_health *health)
{
	if (!leads_to_switch(fabric, cable))
		return;

	const struct switch_port *ingress = far_end(fabric, cable);
	struct exits exits = exits_of(fabric, route, cable->peer, route->spreads);

	health->loses_frames |= ingress->impaired || !exits.count;
	health->upsets += ingress->events[route->priority].drops_headroom;
	for (unsigned i = 0; i < exits.count; i++) {
		const struct switch_port *egress = &exits.sw->ports[exits.ports[i]];
		const struct priority_events *events = &egress->events[route->priority];

		health->loses_frames |= egress->impaired;
		health->upsets += events->drops_buffer_full + events->drops_watchdog +
		                  events->pfc_frames_rx + egress->trimmed;
		check_beyond(fabric, route, &exits.cables[exits.ports[i]], health);
	}
}

struct skip_route_health skip_route_health(const struct fabric *fabric,
                                           const struct skip_route *route)
{
	const struct topology_port *cable = first_cable(fabric, route->from);
	struct skip_route_health health = {.loses_frames = fabric->hosts[route->from].impaired};

	if (!route->is_pause)
		check_beyond(fabric, route, cable, &health);
	else if (leads_to_switch(fabric, cable))
		health.loses_frames |= far_end(fabric, cable)->impaired;
	return health;
}

static double marking_at(const struct switch_port *port, uint8_t priority)
{
	return (double)port->events[priority].ecn_marks /
	       (double)(port->queues[priority].frames_tx + 1);
}

/* The chance that a frame on this cable is marked further on, by what ports have marked so far. */
static double marking_beyond(const struct fabric *fabric, const struct skip_route *route,
                             const struct topology_port *cable)
{
	if (!leads_to_switch(fabric, cable))
		return 0;

	struct exits exits = exits_of(fabric, route, cable->peer, route->spreads);
	double chance = 0;

	for (unsigned i = 0; i < exits.count; i++) {
		const struct switch_port *port = &exits.sw->ports[exits.ports[i]];

		chance += weight_of(port) *
		          (marking_at(port, route->priority) +
		           marking_beyond(fabric, route, &exits.cables[exits.ports[i]]));
	}
	return chance / exits.weight;
}

static void count_sent(struct switch_port *port, uint8_t priority, struct skipped_frames frames)
{
	port->frames_tx += frames.frames;
	port->bytes_tx += frames.bytes;
	port->busy += time_for_bytes(port->rate, frames.bytes + frames.frames * PREAMBLE_GAP_BYTES);
	port->queues[priority].frames_tx += frames.frames;
	port->queues[priority].bytes_tx += frames.bytes;
}

static void count_beyond(const struct fabric *fabric, const struct skip_route *route,
                         const struct topology_port *cable, uint8_t priority,
                         struct skipped_frames all)
{
	if (!all.frames || !leads_to_switch(fabric, cable))
		return;

	struct exits exits = exits_of(fabric, route, cable->peer, route->spreads);
	struct division frames = {.amount = all.frames, .total_weight = exits.weight},
			bytes = {.amount = all.bytes, .total_weight = (double)all.frames},
			marks = {.amount = all.marks};

	if (all.marks)
		marks.total_weight = marking_beyond(fabric, route, cable) * exits.weight;
	far_end(fabric, cable)->frames_rx += all.frames;
	far_end(fabric, cable)->bytes_rx += all.bytes;
	exits.sw->depths.skipped += all.frames;
	for (unsigned i = 0; i < exits.count; i++) {
		struct switch_port *port = &exits.sw->ports[exits.ports[i]];
		const struct topology_port *next = &exits.cables[exits.ports[i]];
		struct skipped_frames own = {.frames = division_share(&frames, weight_of(port))};

		own.bytes = division_share(&bytes, (double)own.frames);
		if (all.marks) {
			double here = marking_at(port, priority);

			port->events[priority].ecn_marks +=
				division_share(&marks, weight_of(port) * here);
			own.marks = division_share(
				&marks, weight_of(port) * marking_beyond(fabric, route, next));
		}
		count_sent(port, priority, own);
		count_beyond(fabric, route, next, priority, own);
	}
}

void skip_route_count(struct fabric *fabric, const struct skip_route *route, uint8_t priority,
                      const struct skipped_frames *frames)
{
	const struct topology_port *cable = first_cable(fabric, route->from);

	if (!route->is_pause) {
		count_beyond(fabric, route, cable, priority, *frames);
		return;
	}
	far_end(fabric, cable)->pause_frames_rx += frames->frames;
	FOR_EACH_PRIORITY (paused, route->pause.global ? 0 : route->pause.priorities)
		far_end(fabric, cable)->events[paused].pfc_frames_rx += frames->frames;
}

time_ps fabric_next_fault(const struct fabric *fabric)
{
	return faults_next_time(fabric->faults);
}

bool fabric_moves_flows(const struct fabric *fabric)
{
	return fabric->common.settings->balance != BALANCE_ECMP;
}

time_ps fabric_longest_step(const struct fabric *fabric)
{
	return fabric->window;
}

time_ps fabric_shortest_delay(const struct fabric *fabric)
{
	return fabric->shortest_delay;
}
