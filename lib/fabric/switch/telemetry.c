/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/telemetry.h"

#include "wire/feedback.h"

void telemetry_add(const struct fabric_switch *sw, const struct switch_port *port,
                   struct frame *frame, uint64_t depth, uint64_t uncounted)
{
	struct packet packet;
	unsigned offset = packet_parse(frame, &packet) ? feedback_offset(frame, &packet) : 0;

	if (!offset || frame->data[offset + FEEDBACK_KIND] != FEEDBACK_OUTBOUND ||
	    !feedback_room(frame->data + offset) || !feedback_is_sound(frame, offset) ||
	    !switch_make_writable(sw, frame))
		return;

	struct feedback_hop hop = {
		.speed_bps = port->speed_bps,
		.queue_bytes = depth,
		.time_ns = (uint32_t)((frame->time - port->delay) / PS_PER_NS),
		.wire_bytes = (uint32_t)(port->bytes_tx + port->frames_tx * PREAMBLE_GAP_BYTES +
	                                 uncounted * frame_wire_bytes(frame->length)),
	};

	feedback_add_hop(frame->data + offset, &hop, port->identity);
}
