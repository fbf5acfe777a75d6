/* SPDX-License-Identifier: BSD-3-Clause */
/* A receiver that drains below line rate. Its buffer is the time at which it would be empty. */

#include "nic/receive_buffer.h"

#include "base/random.h"
#include "wire/pause.h"

#define MOST_MARGIN_BYTES 32768

static time_ps resume_time(const struct nic_port *port)
{
	const struct receive_buffer *buffer = &port->buffer;

	return buffer->empty_at -
	       time_for_bytes(buffer->drain, port->settings->slow_receiver.xon_bytes);
}

static unsigned emit_pause(struct sender *sender, time_ps start, time_ps until G_GNUC_UNUSED,
                           byte_time line, uint8_t *const *buffers, struct frame *frames,
                           unsigned room G_GNUC_UNUSED)
{
	struct nic_port *port = CONTAINER_OF(sender, struct nic_port, buffer.sender);
	struct receive_buffer *buffer = &port->buffer;
	bool resume = resume_time(port) <= start;
	struct pause pause = {.global = port->settings->flow_control == FLOW_CONTROL_GLOBAL,
	                      .priorities = buffer->pausing};

	for (unsigned i = 0; i < PRIORITIES; i++)
		pause.quanta[i] = resume ? 0 : PAUSE_MAX_QUANTA;
	*frames = (struct frame){.data = buffers[0]};
	pause_write(frames, &port->mac, &pause);
	buffer->refresh_at = start + time_for_bytes(byte_time_at(port->settings->line_rate_bps),
	                                            PAUSE_MAX_QUANTA * PAUSE_QUANTUM_BYTES / 2);
	if (resume)
		buffer->pausing = 0;
	sender->due = resume ? TIME_NEVER : time_min(buffer->refresh_at, resume_time(port));
	return one_frame(frames, start, line);
}

void receive_buffer_init(struct nic_port *port)
{
	struct receive_buffer *buffer = &port->buffer;

	if (port->settings->slow_receiver.drain_bps <= 0)
		return;
	buffer->drain = byte_time_at(port->settings->slow_receiver.drain_bps);
	buffer->sender = (struct sender){
		.emit = emit_pause, .due = TIME_NEVER, .priority = PRIORITY_UNPAUSABLE};
	nic_port_add_sender(port, &buffer->sender);
}

/*
 * With a fixed limit, flows whose frames interleave evenly would lock to the drain, and some would
 * lose every frame. So once it has overflowed, a buffer keeps a margin that is drawn for each
 * frame.
 */
static bool is_within_margin(const struct nic_port *port, time_ps now)
{
	if (!port->counters.drops[DROP_RX_BUFFER])
		return false;

	uint64_t size = port->settings->slow_receiver.buffer_bytes;
	uint64_t least = MIN(size / 2, MOST_MARGIN_BYTES) / 2;
	uint64_t margin = least + hash_mix(now) % (least + 1);

	return port->buffer.empty_at > now + time_for_bytes(port->buffer.drain, size - margin);
}

bool receive_buffer_admit(struct nic_port *port, const struct frame *frame, uint8_t priority)
{
	const struct slow_receiver *limits = &port->settings->slow_receiver;
	struct receive_buffer *buffer = &port->buffer;
	time_ps now = frame->time;
	time_ps backlog = time_max(buffer->empty_at, now) - now +
	                  time_for_bytes(buffer->drain, frame_wire_bytes(frame->length));

	if (backlog > time_for_bytes(buffer->drain, limits->buffer_bytes) ||
	    is_within_margin(port, now))
		return false;
	buffer->empty_at = now + backlog;
	if (backlog > time_for_bytes(buffer->drain, limits->xoff_bytes) &&
	    !(buffer->pausing >> priority & 1) &&
	    port->settings->flow_control != FLOW_CONTROL_OFF) {
		port->counters.rx_threshold_passed++;
		buffer->pausing |= 1U << priority;
		buffer->refresh_at = now;
	}
	if (buffer->pausing) {
		buffer->sender.due = time_min(buffer->refresh_at, resume_time(port));
		nic_port_wake(port, &buffer->sender);
	}
	return true;
}
