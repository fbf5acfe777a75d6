/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Only the departure of one of its own frames lets an ingress port resume its sender. So a set of
 * paused links is locked for good if every frame that came over them waits for one of them.
 */

#include "fabric/deadlock.h"

struct search {
	const struct fabric *fabric;
	const struct topology *topology;
	unsigned priority;
	bool *locked;  /* by channel */
	bool *cleared; /* by channel: its queue has been looked through */
};

/* The channel by which frames come in at a port. */
static uint32_t channel_in(const struct topology *topology, uint32_t node, uint32_t port)
{
	return topology_channel(topology, node, port) ^ 1;
}

/* Whether the port has paused its peer for so long that no resume can still be on its way. */
static bool holds_peer(const struct search *search, const struct fabric_switch *sw, uint32_t index)
{
	const struct switch_port *port = &sw->ports[index];
	const struct topology_port *cable = &search->topology->nodes[sw->node].ports[index];
	unsigned bit = 1U << search->priority;

	if (port->faces_host || !(port->pause.pausing & bit))
		return false;

	time_ps settled = port->pause.pausing_since[search->priority] + port->delay +
	                  time_for_bytes(port->rate, 2 * (uint64_t)frame_wire_bytes(UINT16_MAX));

	return settled < search->fabric->now &&
	       fabric_switch_at(search->fabric, cable->peer)->ports[cable->peer_port].pause.paused &
	               bit;
}

static bool mark_paused_links(struct search *search)
{
	bool any = false;

	for (uint32_t i = 0; i < topology_switch_count(search->topology); i++) {
		const struct fabric_switch *sw = search->fabric->switches[i];

		for (uint32_t port = 0; sw->ports_in_pfc && port < sw->port_count; port++) {
			if (holds_peer(search, sw, port)) {
				search->locked[channel_in(search->topology, sw->node, port)] = true;
				any = true;
			}
		}
	}
	return any;
}

/* A queue that can move will in time free each port that it holds frames of. */
static bool clear_moving_queues(struct search *search, const struct fabric_switch *sw)
{
	bool changed = false;

	for (uint32_t port = 0; port < sw->port_count; port++) {
		const struct frame_queue *queue = &sw->ports[port].queues[search->priority].frames;
		uint32_t out = topology_channel(search->topology, sw->node, port);

		if (search->locked[out] || search->cleared[out])
			continue;
		search->cleared[out] = true;
		for (const struct frame *frame = queue->head; frame != queue->tail; frame++) {
			bool *locked = &search->locked[channel_in(search->topology, sw->node,
			                                          frame->port)];

			changed |= *locked;
			*locked = false;
		}
	}
	return changed;
}

/* A locked channel that frames from this one wait for. */
static uint32_t waits_for(const struct search *search, uint32_t channel)
{
	const struct topology_link *link = &search->topology->links[channel / 2];
	const struct fabric_switch *sw =
		fabric_switch_at(search->fabric, link->node[!(channel % 2)]);

	for (uint32_t port = 0; port < sw->port_count; port++) {
		const struct frame_queue *queue = &sw->ports[port].queues[search->priority].frames;

		for (const struct frame *frame = queue->head; frame != queue->tail; frame++)
			if (frame->port == link->port[!(channel % 2)])
				return topology_channel(search->topology, sw->node, port);
	}
	g_assert_not_reached();
}

static char *describe_cycle(const struct search *search, uint32_t channel)
{
	g_autoptr(GArray) cycle = g_array_new(false, false, sizeof(uint32_t));

	/* Walk until a channel comes round again, which is then on the cycle itself. */
	for (; search->locked[channel]; channel = waits_for(search, channel))
		search->locked[channel] = false;
	do {
		g_array_append_val(cycle, channel);
		channel = waits_for(search, channel);
	} while (channel != g_array_index(cycle, uint32_t, 0));

	g_autofree char *links =
		topology_cycle_text(search->topology, (void *)cycle->data, cycle->len);

	return g_strdup_printf(
		"PFC deadlock on priority %u: each of these links waits for the next: %s",
		search->priority, links);
}

static char *find_at_priority(const struct fabric *fabric, unsigned priority)
{
	const struct topology *topology = fabric->common.topology;
	uint32_t channels = 2 * topology->link_count;
	g_autofree bool *locked = g_new0(bool, channels);
	g_autofree bool *cleared = g_new0(bool, channels);
	struct search search = {fabric, topology, priority, locked, cleared};

	for (bool changed = mark_paused_links(&search); changed;) {
		changed = false;
		for (uint32_t i = 0; i < topology_switch_count(topology); i++)
			if (fabric->switches[i]->ports_in_pfc)
				changed |= clear_moving_queues(&search, fabric->switches[i]);
	}
	for (uint32_t channel = 0; channel < channels; channel++)
		if (locked[channel])
			return describe_cycle(&search, channel);
	return NULL;
}

char *deadlock_find(const struct fabric *fabric)
{
	const struct pfc_settings *pfc = &fabric->common.settings->pfc;
	uint32_t in_pfc = 0;
	char *found = NULL;

	for (uint32_t i = 0; i < topology_switch_count(fabric->common.topology); i++)
		in_pfc += fabric->switches[i]->ports_in_pfc > 0;
	/* The watchdog breaks every deadlock. */
	if (in_pfc < 2 || pfc->watchdog_detect)
		return NULL;
	FOR_EACH_PRIORITY (priority, pfc->priorities)
		if (!found)
			found = find_at_priority(fabric, priority);
	return found;
}
