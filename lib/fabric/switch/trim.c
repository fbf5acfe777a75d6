/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/trim.h"

#include "wire/feedback.h"

#define IPV4_LENGTH_OFFSET 2
#define IPV6_LENGTH_OFFSET 4

bool trim_applies(const struct fabric_switch *sw, const struct frame *frame)
{
	const struct trim_settings *trim = &sw->settings->trim;
	struct packet packet;

	return trim->enabled && frame->length > trim->size_bytes &&
	       !(frame->flags & (FRAME_LOSSLESS | FRAME_NEIGHBOUR)) &&
	       switch_parse(sw, frame, &packet) && packet.l4 &&
	       packet.l4 + TRIM_KEPT_BYTES <= (int)trim->size_bytes &&
	       trim->dscps >> (packet.traffic_class >> 2) & 1;
}

/* Leave the frame's first `size` bytes, all of them stored. */
static void cut(struct frame *frame, const uint8_t *pattern, unsigned size)
{
	if (frame->stored < frame->length) {
		struct frame_tail tail = {.length = sizeof(frame->trailer)};

		if (!feedback_unfold(frame, &tail))
			memcpy(tail.bytes, &frame->trailer, sizeof(frame->trailer));

		unsigned tail_at = frame->length - tail.length;

		if (size > frame->stored)
			frame_fill(frame->data, pattern, frame->stored, size);
		if (size > tail_at)
			memcpy(frame->data + tail_at, tail.bytes, size - tail_at);
	}
	frame->length = frame->stored = (uint16_t)size;
}

static void rewrite_length(struct frame *frame, const struct packet *packet)
{
	uint8_t *ip = frame->data + packet->l3;

	if (packet->ether_type == ETHER_IPV4)
		ipv4_set_word(ip, IPV4_LENGTH_OFFSET, frame->length - packet->l3);
	else
		store_be16(ip + IPV6_LENGTH_OFFSET, frame->length - packet->l4);
}

bool trim_frame(struct fabric_switch *sw, struct frame *frame)
{
	const struct trim_settings *trim = &sw->settings->trim;
	struct switch_port *port = &sw->ports[frame->port];
	unsigned dscp = port->faces_host ? trim->last_hop_dscp : trim->trimmed_dscp;
	struct packet packet;

	if (!switch_make_writable(sw, frame))
		return false;
	packet_parse(frame, &packet);
	cut(frame, sw->common->pattern, trim->size_bytes);
	/* The cut may have taken only what followed the IP packet. */
	if (trim->rewrite_length && packet.end > frame->length)
		rewrite_length(frame, &packet);
	ip_set_traffic_class(frame->data + packet.l3,
	                     (uint8_t)(dscp << 2 | (packet.traffic_class & ECN_CE)));
	frame->priority = port->faces_host ? trim->last_hop_priority : trim->priority;
	frame->flags |= FRAME_TRIMMED;
	port->trimmed++;
	return true;
}

bool trim_left_length(const struct fabric_switch *sw, const struct frame *frame,
                      const struct packet *packet)
{
	const struct trim_settings *trim = &sw->settings->trim;
	unsigned dscp = packet->traffic_class >> 2;

	return trim->enabled && (dscp == trim->trimmed_dscp || dscp == trim->last_hop_dscp) &&
	       packet->end > frame->length && packet->l4 + UDP_BYTES <= frame->stored;
}

static uint64_t deepest_queue(const struct switch_port *port)
{
	uint64_t bytes = 0;

	FOR_EACH_PRIORITY (priority, port->backlog)
		bytes = MAX(bytes, port->queues[priority].bytes);
	return bytes;
}

bool trim_is_out_of_reach(struct fabric_switch *sw)
{
	uint32_t index;

	sw->runs_checked++;
	FOR_EACH_INDEX (index, &sw->arriving) {
		const struct switch_port *in = &sw->ports[index];

		for (const struct frame *frame = in->in.head; frame < in->in.head + in->due;
		     frame++) {
			if (frame->port == NO_PORT)
				continue;

			struct switch_port *out = &sw->ports[frame->port];

			if (out->bounded_in_run != sw->runs_checked) {
				out->bounded_in_run = sw->runs_checked;
				out->depth_bound = deepest_queue(out);
			}
			out->depth_bound += frame_counted_bytes(frame->length);
			if (out->depth_bound > trim_depth(sw, out))
				return false;
		}
	}
	return true;
}

uint64_t trim_count_waiting(const struct switch_port *port)
{
	uint64_t count = 0;

	FOR_EACH_PRIORITY (priority, port->backlog) {
		const struct frame_queue *queue = &port->queues[priority].frames;

		for (const struct frame *frame = queue->head; frame < queue->tail; frame++)
			count += !!(frame->flags & FRAME_TRIMMED);
	}
	return count;
}
