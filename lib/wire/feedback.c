/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/feedback.h"

#include <glib.h>

#include "base/random.h"

/* Queues and speeds are 16-bit numbers: a shift of four bits, and then twelve bits of digits. */
#define DIGIT_BITS 12
#define DIGITS_MASK ((1U << DIGIT_BITS) - 1)
#define MAX_SHIFT 15
#define SPEED_UNIT_BPS 1e6

enum hop_offset {
	HOP_TIME = 0,
	HOP_WIRE_BYTES = 4,
	HOP_QUEUE = 8,
	HOP_SPEED = 10,
};

static size_t hop_at(unsigned index)
{
	return FEEDBACK_HOPS + (size_t)index * FEEDBACK_HOP_BYTES;
}

static uint16_t encode(uint64_t value)
{
	unsigned shift = g_bit_storage(value | DIGITS_MASK) - DIGIT_BITS;

	return shift > MAX_SHIFT ? UINT16_MAX : (uint16_t)(shift << DIGIT_BITS | value >> shift);
}

static uint64_t decode(const uint8_t *bytes)
{
	unsigned code = load_be16(bytes);

	return (uint64_t)(code & DIGITS_MASK) << (code >> DIGIT_BITS);
}

bool feedback_is_sound(const struct frame *frame, unsigned offset)
{
	const uint8_t *feedback = frame->data + offset;
	uint8_t kind = feedback[FEEDBACK_KIND];

	if ((kind != FEEDBACK_OUTBOUND && kind != FEEDBACK_ECHO) ||
	    feedback_room(feedback) > FEEDBACK_MAX_HOPS ||
	    feedback_hop_count(feedback) > feedback_room(feedback) ||
	    offset + feedback_bytes(feedback) > frame->stored)
		return false;
	/* Algorithms divide by the speed. */
	for (unsigned i = 0; i < feedback_hop_count(feedback); i++)
		if (!decode(feedback + hop_at(i) + HOP_SPEED))
			return false;
	return true;
}

uint8_t *feedback_append(struct frame *frame, unsigned end, unsigned bytes, const uint8_t *pattern)
{
	unsigned icrc_at = end - sizeof(frame->trailer);

	/* A folded frame must store less than its packet, or it would be taken for a whole one. */
	if (frame->stored + bytes >= icrc_at) {
		if (frame->stored < end) {
			frame_fill(frame->data, pattern, frame->stored, icrc_at);
			memcpy(frame->data + icrc_at, &frame->trailer, sizeof(frame->trailer));
		}
		frame->stored = (uint16_t)end;
	}
	frame->stored += bytes;
	frame->length = (uint16_t)(end + bytes);
	return frame->data + frame->stored - bytes;
}

void feedback_begin(uint8_t *feedback, unsigned room, uint32_t time_ns)
{
	memset(feedback, 0, FEEDBACK_BYTES(room));
	store_be16(feedback, FEEDBACK_MAGIC);
	feedback[FEEDBACK_KIND] = FEEDBACK_OUTBOUND;
	feedback[FEEDBACK_HOP_COUNTS] = (uint8_t)(room << 4);
	store_be32(feedback + FEEDBACK_TIME, time_ns);
}

void feedback_add_hop(uint8_t *feedback, const struct feedback_hop *hop, uint64_t port_id)
{
	if (feedback_hop_count(feedback) < feedback_room(feedback))
		feedback[FEEDBACK_HOP_COUNTS]++;

	uint8_t *slot = feedback + hop_at(feedback_hop_count(feedback) - 1);

	store_be16(feedback + FEEDBACK_PATH,
	           (uint16_t)hash_mix(port_id + load_be16(feedback + FEEDBACK_PATH)));
	store_be32(slot + HOP_TIME, hop->time_ns);
	store_be32(slot + HOP_WIRE_BYTES, hop->wire_bytes);
	store_be16(slot + HOP_QUEUE, encode(hop->queue_bytes));
	store_be16(slot + HOP_SPEED,
	           encode((uint64_t)MAX(hop->speed_bps / SPEED_UNIT_BPS + 0.5, 1)));
}

struct feedback_hop feedback_hop_at(const uint8_t *feedback, unsigned index)
{
	const uint8_t *slot = feedback + hop_at(index);

	return (struct feedback_hop){
		.speed_bps = (double)decode(slot + HOP_SPEED) * SPEED_UNIT_BPS,
		.queue_bytes = decode(slot + HOP_QUEUE),
		.time_ns = load_be32(slot + HOP_TIME),
		.wire_bytes = load_be32(slot + HOP_WIRE_BYTES),
	};
}

bool feedback_unfold(struct frame *frame, struct frame_tail *tail)
{
	struct packet packet;

	if (frame->stored >= frame->length || !packet_parse(frame, &packet))
		return false;

	unsigned offset = feedback_offset(frame, &packet), bytes = frame->stored - offset;

	if (!offset || bytes > FEEDBACK_MAX_BYTES)
		return false;
	memcpy(tail->bytes, &frame->trailer, sizeof(frame->trailer));
	memcpy(tail->bytes + sizeof(frame->trailer), frame->data + offset, bytes);
	tail->length = sizeof(frame->trailer) + bytes;
	frame->stored = (uint16_t)offset;
	return true;
}
