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
	GHashTable *locked;  /* a set of channels */
	GHashTable *cleared; /* those whose queues have been looked through */
};

static void *key_of(uint32_t channel)
{
	return GUINT_TO_POINTER(channel);
}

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

static void lock_paused_links(struct search *search, const struct fabric_switch *sw)
{
	uint32_t port;

	FOR_EACH_INDEX (port, &sw->active)
		if (holds_peer(search, sw, port))
			g_hash_table_add(search->locked,
			                 key_of(channel_in(search->topology, sw->node, port)));
}

/* A queue that can move will in time free each port that it holds frames of. */
static bool clear_moving_queues(struct search *search, const struct fabric_switch *sw)
{
	bool changed = false;
	uint32_t port;

	FOR_EACH_INDEX (port, &sw->active) {
		const struct frame_queue *queue = &sw->ports[port].queues[search->priority].frames;
		void *out = key_of(topology_channel(search->topology, sw->node, port));

		if (g_hash_table_contains(search->locked, out) ||
		    !g_hash_table_add(search->cleared, out))
			continue;
		for (const struct frame *frame = queue->head; frame != queue->tail; frame++)
			changed |= g_hash_table_remove(
				search->locked,
				key_of(channel_in(search->topology, sw->node, frame->port)));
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
	while (g_hash_table_remove(search->locked, key_of(channel)))
		channel = waits_for(search, channel);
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

static uint32_t lowest_channel(GHashTable *channels)
{
	uint32_t lowest = NO_INDEX;
	GHashTableIter iterator;
	void *key;

	for (g_hash_table_iter_init(&iterator, channels);
	     g_hash_table_iter_next(&iterator, &key, NULL);)
		lowest = MIN(lowest, GPOINTER_TO_UINT(key));
	return lowest;
}

static char *find_at_priority(const struct fabric *fabric, const GPtrArray *switches,
                              unsigned priority)
{
	g_autoptr(GHashTable) locked = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) cleared = g_hash_table_new(NULL, NULL);
	struct search search = {fabric, fabric->common.topology, priority, locked, cleared};

	for (guint i = 0; i < switches->len; i++)
		lock_paused_links(&search, switches->pdata[i]);
	while (g_hash_table_size(locked)) {
		bool changed = false;

		for (guint i = 0; i < switches->len; i++)
			changed |= clear_moving_queues(&search, switches->pdata[i]);
		if (!changed)
			return describe_cycle(&search, lowest_channel(locked));
	}
	return NULL;
}

static void take_switches_in_pfc(struct worker *worker, GPtrArray *switches)
{
	uint32_t node;

	FOR_EACH_INDEX (node, &worker->in_pfc) {
		if (worker->nodes[node].sw->ports_in_pfc)
			g_ptr_array_add(switches, worker->nodes[node].sw);
		else
			index_set_remove(&worker->in_pfc, node);
	}
}

bool deadlock_check(struct fabric *fabric)
{
	const struct pfc_settings *pfc = &fabric->common.settings->pfc;
	g_autoptr(GPtrArray) switches = g_ptr_array_new();

	for (unsigned i = 0; i < fabric->worker_count; i++)
		take_switches_in_pfc(&fabric->workers[i], switches);
	/* The watchdog breaks every deadlock. */
	if (switches->len < 2 || pfc->watchdog_detect)
		return false;
	FOR_EACH_PRIORITY (priority, pfc->priorities)
		if (!fabric->deadlock)
			fabric->deadlock = find_at_priority(fabric, switches, priority);
	return true;
}
