/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/direct_link.h"

#include "wire/neighbour.h"

#define RANDOM_STREAMS (UINT64_C(0xcab) << 48)

void direct_link_init(struct direct_link *link, const struct topology_node *sender, uint64_t seed)
{
	link->random = random_stream(seed, RANDOM_STREAMS + sender->key);
}

/* As in a switch, random loss spares ARP, ND and pause frames. */
static bool is_spared(const struct frame *frame)
{
	struct packet packet;
	struct neighbour_message message;

	return packet_parse(frame, &packet) && (packet.ether_type == ETHER_MAC_CONTROL ||
	                                        neighbour_parse(frame, &packet, &message));
}

unsigned direct_link_carry(struct direct_link *link, struct frame *frames, unsigned count,
                           struct pool *pool)
{
	unsigned kept = 0;

	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		if (!link->down && (is_spared(frame) || random_unit(&link->random) >= link->loss)) {
			frames[kept++] = *frame;
			continue;
		}
		if (link->down)
			link->lost_while_down++;
		else
			link->lost_at_random++;
		fault_losses_add(&link->losses, 1, frame->time);
		pool_put(pool, frame, 1);
	}
	return kept;
}

static void report_drops(const char *place, enum drop_reason reason, uint64_t frames,
                         struct row_sink *rows)
{
	struct drops_row row = drops_row_of(place, reason, frames);

	if (frames)
		rows->put(rows, drops_table(), &row);
}

void direct_link_report(const struct direct_link *link, const struct topology *topology,
                        uint32_t sender, struct row_sink *rows)
{
	const struct topology_node *from = &topology->nodes[sender];
	g_autofree char *place = g_strdup_printf("cable from %s to %s", from->name,
	                                         topology->nodes[from->ports[0].peer].name);

	report_drops(place, DROP_LINK_DOWN, link->lost_while_down, rows);
	report_drops(place, DROP_LOSS, link->lost_at_random, rows);
}
