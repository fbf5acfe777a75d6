/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/network_use.h"

#include <inttypes.h>

#include "base/compiler.h"
#include "fabric/tables.h"

/* A queue tells of congestion if it outgrew a few senders' turns, and is among the deepest. */
#define LEAST_CONGESTED_BYTES 100e3
#define SHARE_OF_DEEPEST_QUEUE 0.125

static void add_link(struct network_use *network, const struct switch_ports_row *row)
{
	uint32_t named_port =
		GPOINTER_TO_UINT(g_hash_table_lookup(network->port_by_name, row->peer));
	double bits = 8 * ((double)row->bytes_tx + (double)row->frames_tx * PREAMBLE_GAP_BYTES);
	struct link_load link = {
		.switch_name = g_string_chunk_insert_const(network->names, row->switch_name),
		.peer = g_string_chunk_insert_const(network->names, row->peer),
		.number = row->port,
		.test_port = row->peer_tier ? NO_INDEX : named_port - 1,
		.tier = (uint32_t)row->tier,
		.peer_tier = (uint32_t)row->peer_tier,
		.is_up = g_str_equal(row->link_state, "UP"),
		.configured_gbps = row->configured_gbps,
		.gbps = row->frames_tx ? bits / row->busy_ns : row->speed_gbps,
		.bytes = (double)row->bytes_tx,
		.peak_queue_bytes = (double)row->peak_queue_bytes,
		.busy = row->busy_ns * PS_PER_NS,
		.paused = row->paused_ns * PS_PER_NS,
		.marks = (uint64_t)row->ecn_marks,
		.trims = (uint64_t)row->trimmed,
		.pause_frames_rx = (uint64_t)row->pause_frames_rx,
	};

	if (link.test_port != NO_INDEX)
		network->link_to_port[link.test_port] = network->links->len;
	g_array_append_val(network->links, link);
}

enum drop_side drop_side_of(enum drop_reason reason)
{
	if (drop_is_testers(reason))
		return DROPS_IN_TESTER;
	return reason == DROP_RX_BUFFER ? DROPS_AT_SLOW_RECEIVER : DROPS_IN_NETWORK;
}

/* The rows of one place and reason come together, one for each QP. */
static void add_drops(struct network_use *network, const char *place, uint32_t port,
                      enum drop_reason reason, uint64_t frames)
{
	enum drop_side side = port == NO_INDEX ? DROPS_IN_NETWORK : drop_side_of(reason);
	struct drop_site *site = &network->site;

	/* These were never the run's, or come of reordering and of repeats. */
	if (!frames || reason == DROP_NOT_OURS || reason == DROP_QP_ENDED ||
	    reason == DROP_REORDER_WINDOW)
		return;
	if (site->reason != reason || g_strcmp0(site->place, place) != 0)
		*site = (struct drop_site){g_string_chunk_insert_const(network->names, place), port,
		                           reason, 0};
	site->frames += frames;
	network->drops[side] += frames;
	if (site->frames > network->worst_drops[side].frames)
		network->worst_drops[side] = *site;
}

static void add_drops_row(struct network_use *network, const struct drops_row *row)
{
	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		if (g_str_equal(drops_row_of(NULL, reason, 0).reason, row->reason))
			add_drops(network, row->place, NO_INDEX, reason, (uint64_t)row->frames);
}

/* As the `drops` table names it. */
static char *switch_port_place(const char *switch_name, int64_t number)
{
	return g_strdup_printf("%s port %" PRId64, switch_name, number);
}

/* A trimmed frame counts as a drop where it ends, but was lost where it was trimmed. */
static void add_trims(struct network_use *network, const struct switch_ports_row *row)
{
	if (!row->trimmed_sent)
		return;

	g_autofree char *place = switch_port_place(row->switch_name, row->port);

	add_drops(network, place, NO_INDEX, DROP_TRIMMED, (uint64_t)row->trimmed_sent);
	network->inner_trims += row->peer_tier ? (uint64_t)row->trimmed_sent : 0;
}

static void take_row(struct row_sink *sink, const struct table *table, const void *row)
{
	struct network_use *network = CONTAINER_OF(sink, struct network_use, sink);

	if (table == switch_ports_table()) {
		add_link(network, row);
		add_trims(network, row);
	} else if (table == drops_table()) {
		add_drops_row(network, row);
	}
}

void network_use_init(struct network_use *network, const struct plan *plan)
{
	*network =
		(struct network_use){.sink = {take_row},
	                             .names = g_string_chunk_new(4096),
	                             .port_by_name = g_hash_table_new(g_str_hash, g_str_equal),
	                             .links = g_array_new(false, false, sizeof(struct link_load)),
	                             .link_to_port = g_new(uint32_t, plan->port_count)};
	for (uint32_t port = 0; port < plan->port_count; port++) {
		g_hash_table_insert(network->port_by_name, (void *)plan->ports[port].name,
		                    GUINT_TO_POINTER(port + 1));
		network->link_to_port[port] = NO_INDEX;
	}
}

void network_use_clear(struct network_use *network)
{
	g_string_chunk_free(network->names);
	g_hash_table_unref(network->port_by_name);
	g_array_unref(network->links);
	g_free(network->link_to_port);
}

#define FOR_EACH_LINK(link, network)                                              \
	for (const struct link_load *link = (const void *)(network)->links->data, \
	                            *end_ = (link) + (network)->links->len;       \
	     (link) < end_; (link)++)

static const struct link_load *busier(const struct network_use *network,
                                      const struct link_load *best, const struct link_load *link)
{
	bool is_congested = link && (link->marks || link->trims ||
	                             link->peak_queue_bytes >= network->congested_bytes);

	return is_congested && (!best || link->busy > best->busy) ? link : best;
}

/* Names are interned, so their addresses compare. */
static bool are_alternatives(const struct link_load *a, const struct link_load *b)
{
	if (a->peer_tier > a->tier)
		return b->switch_name == a->switch_name && b->peer_tier > b->tier;
	if (a->peer_tier < a->tier)
		return b->peer == a->peer && b->peer_tier == a->peer_tier && b->tier > b->peer_tier;
	return b->switch_name == a->switch_name && b->peer == a->peer && b->peer_tier;
}

static struct link_group group_of(const struct network_use *network, const struct link_load *own)
{
	struct link_group group = {.switch_name = own->peer_tier < own->tier ? own->peer
	                                                                     : own->switch_name,
	                           .are_uplinks = own->peer_tier != own->tier};

	FOR_EACH_LINK (link, network) {
		if (link->switch_name == group.switch_name && link->peer_tier < link->tier &&
		    link->is_up && link->bytes > 0)
			group.gbps_below += link->configured_gbps;
		if (!are_alternatives(own, link))
			continue;
		if (!link->is_up && link != own) {
			group.down_count++;
			group.first_down = group.first_down ?: link;
			continue;
		}
		group.count++;
		group.gbps += link->configured_gbps;
		group.fastest_gbps = MAX(group.fastest_gbps, link->configured_gbps);
		group.bytes += link->bytes;
	}
	return group;
}

/* In a graph, a test port makes an edge of its switch. One that carries nothing must not. */
static void lift_unused_edges(struct network_use *network)
{
	g_autoptr(GHashTable) edges = g_hash_table_new(NULL, NULL);

	FOR_EACH_LINK (link, network)
		if (!link->peer_tier && link->bytes > 0)
			g_hash_table_add(edges, (void *)link->switch_name);
	for (guint i = 0; i < network->links->len; i++) {
		struct link_load *link = &g_array_index(network->links, struct link_load, i);

		link->tier += link->tier == 1 && !g_hash_table_contains(edges, link->switch_name);
		link->peer_tier +=
			link->peer_tier == 1 && !g_hash_table_contains(edges, link->peer);
	}
}

void network_use_survey(struct network_use *network, const struct plan *plan,
                        const struct port_counters *ports)
{
	for (uint32_t port = 0; port < plan->port_count; port++) {
		for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++) {
			g_autofree char *place =
				ports[port].drops[reason] ? test_port_place(plan, port) : NULL;

			if (reason != DROP_TRIMMED || !network->links->len)
				add_drops(network, place, port, reason, ports[port].drops[reason]);
		}
	}
	network->congested_bytes = LEAST_CONGESTED_BYTES;
	if (!network->links->len)
		return;
	lift_unused_edges(network);
	FOR_EACH_LINK (link, network)
		network->congested_bytes = MAX(network->congested_bytes,
		                               SHARE_OF_DEEPEST_QUEUE * link->peak_queue_bytes);
	FOR_EACH_LINK (link, network) {
		if (!link->peer_tier) {
			network->busiest_edge = busier(network, network->busiest_edge, link);
		} else if (busier(network, NULL, link)) {
			network->busiest_inner = busier(network, network->busiest_inner, link);
			network->deepest_inner_queue =
				MAX(network->deepest_inner_queue, link->peak_queue_bytes);
		}
	}
	if (network->busiest_inner)
		network->busiest_group = group_of(network, network->busiest_inner);
}

static const struct link_load *link_to(const struct network_use *network, const GArray *ports,
                                       guint place)
{
	uint32_t link = network->link_to_port[g_array_index(ports, uint32_t, place)];

	return link == NO_INDEX ? NULL : &g_array_index(network->links, struct link_load, link);
}

const struct link_load *network_use_link_at(const struct network_use *network,
                                            const struct drop_site *site)
{
	FOR_EACH_LINK (link, network) {
		g_autofree char *place = switch_port_place(link->switch_name, link->number);

		if (g_strcmp0(place, site->place) == 0)
			return link;
	}
	return NULL;
}

const struct link_load *network_use_busiest_edge(const struct network_use *network,
                                                 const GArray *ports)
{
	const struct link_load *best = NULL;

	for (guint i = 0; i < ports->len; i++)
		best = busier(network, best, link_to(network, ports, i));
	return best;
}

const struct link_load *network_use_paused_link(const struct network_use *network,
                                                const struct plan *plan, const GArray *ports)
{
	const struct link_load *best = NULL;

	for (guint i = 0; i < ports->len; i++) {
		const struct link_load *link = link_to(network, ports, i);

		if (link && link->paused > (best ? best->paused : 0) &&
		    !plan->ports[link->test_port].settings.slow_receiver.drain_bps)
			best = link;
	}
	return best;
}
