/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/trim.h"
#include "fabric/tables.h"

/*
 * A switch counts drops by QP for this many keys. It keeps the lowest, which unlike the earliest do
 * not depend on the order in which a window's ports are served.
 */
#define MAX_DROP_ROWS 65536
#define BTH_BYTES 12
#define BTH_QP_OFFSET 4

/* Big-endian, so that comparing its bytes gives the order of the report. */
struct drop_key {
	uint8_t port[2];
	uint8_t reason;
	struct ip_addr destination;
	uint8_t qp[4];
};

struct drop_count {
	struct drop_key key;
	uint64_t frames;
};

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	return memcmp(a, b, sizeof(struct drop_key));
}

static bool name_qp(const struct fabric_switch *sw, struct drop_key *key, const struct frame *frame)
{
	struct packet packet;

	if (!switch_parse(sw, frame, &packet) || !packet_is_roce(frame, &packet) ||
	    packet.l4 + UDP_BYTES + BTH_BYTES > frame->stored)
		return false;
	key->destination = packet_destination(frame, &packet);
	store_be32(key->qp,
	           load_be32(frame->data + packet.l4 + UDP_BYTES + BTH_QP_OFFSET) & 0xffffff);
	return true;
}

static void count_for_qp(struct fabric_switch *sw, const struct drop_key *key)
{
	if (!sw->drops)
		sw->drops = g_tree_new_full(compare_keys, NULL, NULL, g_free);

	struct drop_count *count = g_tree_lookup(sw->drops, key);

	if (count) {
		count->frames++;
		return;
	}
	count = g_memdup2(&(struct drop_count){*key, 1}, sizeof(*count));
	g_tree_insert(sw->drops, &count->key, count);
	if (g_tree_nnodes(sw->drops) > MAX_DROP_ROWS)
		g_tree_remove(sw->drops, g_tree_node_key(g_tree_node_last(sw->drops)));
}

/* Frames that are dropped for other reasons may have no priority yet. */
static void count_for_priority(struct switch_port *port, const struct frame *frame,
                               enum drop_reason reason)
{
	if (reason == DROP_BUFFER_FULL)
		port->events[frame->priority].drops_buffer_full++;
	else if (reason == DROP_HEADROOM)
		port->events[frame->priority].drops_headroom++;
	else if (reason == DROP_WATCHDOG)
		port->events[frame->priority].drops_watchdog++;
}

void switch_drop(struct fabric_switch *sw, uint32_t port, const struct frame *frame,
                 enum drop_reason reason)
{
	struct drop_key key = {.reason = reason};

	store_be16(key.port, (uint16_t)port);
	if (name_qp(sw, &key, frame))
		count_for_qp(sw, &key);
	sw->ports[port].drops[reason]++;
	count_for_priority(&sw->ports[port], frame, reason);
	if (frame->flags & FRAME_TRIMMED)
		sw->ports[port].trimmed_dropped++;
	if (reason == DROP_LINK_DOWN)
		fault_losses_add(&sw->ports[port].losses, 1, frame->time);
	switch_release(sw, frame);
}

static const struct topology_node *own_node(const struct fabric_switch *sw)
{
	return &sw->common->topology->nodes[sw->node];
}

static const struct topology_node *peer_node(const struct fabric_switch *sw, uint32_t port)
{
	return &sw->common->topology->nodes[own_node(sw)->ports[port].peer];
}

/* The count at `node`, if that is for this port and reason. */
static const struct drop_count *count_at(GTreeNode *node, uint32_t port, enum drop_reason reason)
{
	const struct drop_count *count = node ? g_tree_node_value(node) : NULL;

	return count && load_be16(count->key.port) == port && count->key.reason == reason ? count
	                                                                                  : NULL;
}

/* The drops that no QP accounts for, and then each QP's, from `first` on. Returns the next node. */
static GTreeNode *report_drops(const struct fabric_switch *sw, uint32_t port,
                               enum drop_reason reason, GTreeNode *first, struct row_sink *rows)
{
	g_autofree char *place =
		g_strdup_printf("%s port %u", own_node(sw)->name, own_node(sw)->ports[port].number);
	struct drops_row row = drops_row_of(place, reason, sw->ports[port].drops[reason]);
	const struct drop_count *count;
	GTreeNode *node;

	for (node = first; (count = count_at(node, port, reason)); node = g_tree_node_next(node))
		row.frames -= (int64_t)count->frames;
	if (row.frames)
		rows->put(rows, drops_table(), &row);
	for (node = first; (count = count_at(node, port, reason)); node = g_tree_node_next(node)) {
		struct address_text destination = ip_text(&count->key.destination);

		row.frames = (int64_t)count->frames;
		row.destination_ip = destination.text;
		row.destination_qp_id = load_be32(count->key.qp);
		rows->put(rows, drops_table(), &row);
	}
	return node;
}

static void report_port(const struct fabric_switch *sw, uint32_t index, time_ps now,
                        struct row_sink *rows)
{
	const struct switch_port *port = &sw->ports[index];
	time_ps paused =
		port->paused + (port->pause.paused ? now - port->pause.any_paused_since : 0);
	bool marks = sw->settings->ecn.priorities;
	struct switch_ports_row row = {
		.switch_name = own_node(sw)->name,
		.port = own_node(sw)->ports[index].number,
		.peer = peer_node(sw, index)->name,
		.speed_gbps = port->speed_bps / 1e9,
		.configured_gbps =
			sw->common->topology->links[own_node(sw)->ports[index].link].speed_bps /
			1e9,
		.link_state = port->down ? "DOWN" : "UP",
		.tier = own_node(sw)->tier,
		.peer_tier = peer_node(sw, index)->tier,
		.frames_rx = (int64_t)port->frames_rx,
		.bytes_rx = (int64_t)port->bytes_rx,
		.frames_tx = (int64_t)port->frames_tx,
		.bytes_tx = (int64_t)port->bytes_tx,
		.busy_ns = (double)port->busy / PS_PER_NS,
		.ecn_kmin_bytes = marks ? (int64_t)port->ecn.kmin_bytes : ABSENT_INT,
		.ecn_kmax_bytes = marks ? (int64_t)port->ecn.kmax_bytes : ABSENT_INT,
		.ecn_pmax = marks ? port->ecn.pmax : ABSENT_REAL,
		.pause_frames_tx = (int64_t)port->pause_frames_tx,
		.pause_frames_rx = (int64_t)port->pause_frames_rx,
		.paused_ns = (double)paused / PS_PER_NS,
		.peak_queue_bytes = (int64_t)port->peak_queue_bytes,
		.peak_headroom_bytes = (int64_t)port->peak_headroom_bytes,
		.drops_buffer_full = (int64_t)port->drops[DROP_BUFFER_FULL],
		.drops_headroom = (int64_t)port->drops[DROP_HEADROOM],
		.drops_watchdog = (int64_t)port->drops[DROP_WATCHDOG],
		.drops_loss = (int64_t)port->drops[DROP_LOSS],
		.drops_link_down = (int64_t)port->drops[DROP_LINK_DOWN],
		.drops_no_route = (int64_t)port->drops[DROP_NO_ROUTE],
		.trimmed = (int64_t)port->trimmed,
		.trimmed_dropped = (int64_t)port->trimmed_dropped,
	};

	if (port->trimmed)
		row.trimmed_sent =
			row.trimmed - row.trimmed_dropped - (int64_t)trim_count_waiting(port);
	for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
		row.drops += (int64_t)port->drops[reason];
	for (unsigned priority = 0; priority < PRIORITIES; priority++) {
		row.ecn_marks += (int64_t)port->events[priority].ecn_marks;
		row.watchdog_storms += (int64_t)port->events[priority].watchdog_storms;
	}
	rows->put(rows, switch_ports_table(), &row);
}

void switch_report(const struct fabric_switch *sw, time_ps now, struct row_sink *rows)
{
	for (uint32_t port = 0; port < sw->port_count; port++)
		report_port(sw, port, now, rows);

	GTreeNode *node = sw->drops ? g_tree_node_first(sw->drops) : NULL;

	for (uint32_t port = 0; port < sw->port_count; port++)
		for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
			if (sw->ports[port].drops[reason])
				node = report_drops(sw, port, reason, node, rows);
}

void switch_add_drops(const struct fabric_switch *sw, uint64_t *drops)
{
	for (uint32_t port = 0; port < sw->port_count; port++)
		for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
			drops[reason] += sw->ports[port].drops[reason];
}

/* The frames that have joined any of the switch's queues. */
static uint64_t frames_queued(const struct fabric_switch *sw)
{
	uint64_t frames = sw->depths.discarded;

	for (uint32_t i = 0; i < sw->port_count; i++) {
		const struct switch_port *port = &sw->ports[i];

		frames += port->frames_tx;
		FOR_EACH_PRIORITY (priority, port->backlog)
			frames += port->queues[priority].arrived;
	}
	return frames - sw->depths.skipped;
}

static void report_depth(uint64_t depth, uint64_t frames, uint64_t up_to, uint64_t total,
                         struct row_sink *rows)
{
	if (frames)
		rows->put(rows, queue_depths_table(),
		          &(struct queue_depths_row){.depth_bytes = (int64_t)depth,
		                                     .frames = (int64_t)frames,
		                                     .cumulative_pct =
		                                             (double)up_to / (double)total * 100});
}

void switches_report_depths(struct fabric_switch *const *switches, uint32_t count,
                            struct row_sink *rows)
{
	uint64_t frames[DEPTH_RANGES] = {0}, total = 0, waited = 0;

	for (uint32_t i = 0; i < count; i++) {
		total += frames_queued(switches[i]);
		for (unsigned range = 0; range < DEPTH_RANGES; range++) {
			frames[range] += switches[i]->depths.frames[range];
			waited += switches[i]->depths.frames[range];
		}
	}

	uint64_t up_to = total - waited;

	report_depth(0, up_to, up_to, total, rows);
	for (unsigned range = 0; range < DEPTH_RANGES; range++) {
		up_to += frames[range];
		report_depth(depth_range_top(range), frames[range], up_to, total, rows);
	}
}

void switch_sample(struct fabric_switch *sw, time_ps now, struct row_sink *rows)
{
	for (uint32_t index = 0; index < sw->port_count; index++) {
		struct switch_port *port = &sw->ports[index];

		FOR_EACH_PRIORITY (priority, port->backlog | port->sampled) {
			struct queue_series_row row = {
				.time_ns = (int64_t)(now / PS_PER_NS),
				.switch_name = own_node(sw)->name,
				.port = own_node(sw)->ports[index].number,
				.peer = peer_node(sw, index)->name,
				.priority = priority,
				.depth_bytes = (int64_t)port->queues[priority].bytes,
			};

			rows->put(rows, queue_series_table(), &row);
		}
		port->sampled = port->backlog;
	}
}
