/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each frame has a rank, and the highest ranks are dropped. A rank is drawn for each frame, which
 * gives every sender the same share of loss at once.
 *
 * That would let no go-back-N sender advance, for it needs a whole round trip without loss. Real
 * clocks drift slowly, and give each sender such a stretch in turn. So while a queue overflows with
 * RoCE, frames are ranked by their flow, in an order that rotates. MRC repeats selectively, and
 * needs no turns.
 */

#include "fabric/switch/overflow.h"

#include "fabric/switch/trim.h"

/* An arrival competes with this many frames, and with all that came within as many frame times. */
#define LEAST_RIVALS 32
#define MOST_RIVALS 256

/* The places of so many frames from before a turn absorb the unevenness of its flow's sizes. */
#define SPARE_FRAMES 3

/* A turn is at least a round trip of an idle fabric. */
#define SHORTEST_TURN (50 * PS_PER_US)

/* The top three bits of a BTH's opcode name the transport. */
#define OPCODE_TRANSPORT_MASK 0xe0
#define OPCODE_TRANSPORT_MRC 0xc0

/* Without the destination's index, which shifts when test ports are added. */
static uint64_t flow_key(const struct fabric_switch *sw, uint32_t ingress,
                         const struct frame *frame)
{
	return sw->ports[ingress].identity + ((uint64_t)(uint16_t)frame->hash << 48);
}

static uint32_t flow_number(const struct fabric_switch *sw, uint32_t ingress,
                            const struct frame *frame)
{
	return (uint32_t)hash_mix(flow_key(sw, ingress, frame));
}

/* Drawn from the frame itself, so it stays the same for as long as the frame waits. */
static uint32_t frame_number(const struct fabric_switch *sw, uint32_t ingress,
                             const struct frame *frame)
{
	return (uint32_t)hash_mix(flow_key(sw, ingress, frame) + frame->time);
}

/* `turn` is NULL if flows are not taking turns. */
static uint32_t rank_of(const struct fabric_switch *sw, const struct overflow_turn *turn,
                        uint32_t ingress, const struct frame *frame)
{
	return turn ? flow_number(sw, ingress, frame) - turn->flow
	            : frame_number(sw, ingress, frame);
}

static bool goes_back_n(const struct frame *frame)
{
	struct packet packet;

	if (!packet_parse(frame, &packet) || !packet_is_roce(frame, &packet))
		return false;

	unsigned bth = packet.l4 + UDP_BYTES;

	return bth >= frame->stored ||
	       (frame->data[bth] & OPCODE_TRANSPORT_MASK) != OPCODE_TRANSPORT_MRC;
}

/* A flow's first frame must cross the queue to draw a NAK. It then advances for as long again. */
static void begin_turn(struct fabric_switch *sw, struct overflow_turn *turn, uint32_t ingress,
                       const struct frame *frame)
{
	const struct switch_port *port = &sw->ports[frame->port];
	const struct egress_queue *queue = &port->queues[frame->priority];

	if (!turn->end) {
		const struct frame *drawn =
			queue->frames.head + frame_number(sw, ingress, frame) % queue->arrived;

		turn->flow = flow_number(sw, drawn->port, drawn);
	}
	*turn = (struct overflow_turn){
		.start = queue->arrived > SPARE_FRAMES ? queue->frames.tail[-SPARE_FRAMES].time : 0,
		.end = frame->time +
	               time_max(2 * time_for_bytes(port->rate, queue->bytes), SHORTEST_TURN),
		.flow = turn->flow + turn->next_rank,
	};
}

static struct overflow_turn *turn_at(struct fabric_switch *sw, uint32_t ingress,
                                     const struct frame *frame)
{
	struct overflow_turn *turn = &sw->ports[frame->port].overflow_turns[frame->priority];

	if (frame->time >= turn->end && goes_back_n(frame))
		begin_turn(sw, turn, ingress, frame);
	return frame->time < turn->end ? turn : NULL;
}

/* The next turn goes to the first flow in the order that loses in this one. */
static void note_loss(struct overflow_turn *turn, uint32_t rank)
{
	if (turn && rank && (!turn->next_rank || rank < turn->next_rank))
		turn->next_rank = rank;
}

/* How many frames at the end of its queue compete with the arrival. */
static unsigned count_rivals(const struct switch_port *port, const struct overflow_turn *turn,
                             const struct frame *frame)
{
	const struct egress_queue *queue = &port->queues[frame->priority];
	uint32_t longest = frame->length;
	unsigned count = 0;

	for (; count < MIN(queue->arrived, MOST_RIVALS); count++) {
		const struct frame *rival = queue->frames.tail - count - 1;

		longest = MAX(longest, rival->length);
		/* A gap among the last turn's frames would draw a NAK out of turn. */
		if (turn && rival->time < turn->start)
			break;
		if (count >= LEAST_RIVALS &&
		    frame->time - rival->time >
		            time_for_bytes(port->rate, (uint64_t)LEAST_RIVALS * longest))
			break;
	}
	return count;
}

/* Of equals the oldest, so that no stray frame of a losing flow works its way out of reach. */
static unsigned highest(const uint32_t *ranks, unsigned count)
{
	unsigned found = 0;

	for (unsigned i = 1; i < count; i++)
		if (ranks[i] > ranks[found])
			found = i;
	return found;
}

/* Give rank 0 to those that would lose but cannot be trimmed, and return their bytes. */
static uint32_t spare_untrimmable(const struct fabric_switch *sw, const struct frame *rivals,
                                  uint32_t *ranks, unsigned count, uint32_t own)
{
	uint32_t spared = 0;

	for (unsigned i = 0; i < count; i++) {
		if (ranks[i] && ranks[i] >= own && !trim_applies(sw, &rivals[i])) {
			ranks[i] = 0;
			spared += frame_counted_bytes(rivals[i].length);
		}
	}
	return spared;
}

void overflow_reject(struct fabric_switch *sw, uint32_t ingress, uint32_t egress,
                     const struct frame *frame)
{
	if (!sw->settings->trim.enabled || !trim_applies(sw, frame)) {
		switch_drop(sw, egress, frame, DROP_BUFFER_FULL);
		return;
	}

	struct frame *waiting = frame_queue_push(&sw->to_trim, sw->store);

	*waiting = *frame;
	waiting->port = (uint16_t)ingress;
}

uint32_t overflow_make_room(struct fabric_switch *sw, uint32_t ingress, const struct frame *frame,
                            uint32_t needed, enum overflow_cause cause)
{
	struct switch_port *port = &sw->ports[frame->port];
	struct egress_queue *queue = &port->queues[frame->priority];

	if (!queue->arrived)
		return 0;

	struct overflow_turn *turn = turn_at(sw, ingress, frame);
	unsigned count = count_rivals(port, turn, frame);
	struct frame *rivals = queue->frames.tail - count;
	uint32_t own = rank_of(sw, turn, ingress, frame), ranks[MOST_RIVALS];
	uint32_t beaten = 0, freed = 0;

	/* Rank 0 is never dropped for another frame. */
	for (unsigned i = 0; i < count; i++) {
		ranks[i] = rivals[i].flags & FRAME_LOSSLESS
		                   ? 0
		                   : rank_of(sw, turn, rivals[i].port, &rivals[i]);
		if (ranks[i] && ranks[i] >= own)
			beaten += frame_counted_bytes(rivals[i].length);
	}
	if (cause == OVERFLOW_TRIM_DEPTH)
		beaten -= spare_untrimmable(sw, rivals, ranks, count, own);
	if (beaten < needed) {
		note_loss(turn, own);
		return 0;
	}
	while (freed < needed) {
		unsigned loser = highest(ranks, count--);

		note_loss(turn, ranks[loser]);
		freed += frame_counted_bytes(rivals[loser].length);
		overflow_reject(sw, rivals[loser].port, frame->port, &rivals[loser]);
		sw->depths.discarded++;
		memmove(&rivals[loser], &rivals[loser + 1], (count - loser) * sizeof(*rivals));
		memmove(&ranks[loser], &ranks[loser + 1], (count - loser) * sizeof(*ranks));
		queue->frames.tail--;
		queue->arrived--;
	}
	queue->bytes -= freed;
	if (!queue->arrived)
		port->backlog &= ~(1U << frame->priority);
	return freed;
}
