/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How traffic that is not a QP's, such as a raw flow, shares a port. */

#include "base/list.h"
#include "wire/packet.h"

struct nic_port;

#define PRIORITY_UNPAUSABLE PRIORITIES /* for pause frames, which overtake everything */

struct sender {
	/*
	 * Build up to `room` frames, back to back from `start` at the `line` rate,
	 * none starting at or after `until`. Set each one's data, lengths, trailer and time, and
	 * set `due` for the next. `start` is never before `due`; it is later if the sender had to
	 * wait for a pause or for the line. The frames must be those that one call for each would
	 * give.
	 */
	unsigned (*emit)(struct sender *sender, time_ps start, time_ps until, byte_time line,
	                 uint8_t *const *buffers, struct frame *frames, unsigned room);
	time_ps due; /* TIME_NEVER when it has nothing to send */
	uint8_t priority;

	/* The arbiter's own. */
	uint32_t heap_slot;
	struct list_link link; /* in a queue, when it is ready */
};

/* For a sender that has built one frame at `start`. */
static inline unsigned one_frame(struct frame *frame, time_ps start, byte_time line)
{
	frame->time = start + time_for_bytes(line, frame_wire_bytes(frame->length));
	return 1;
}

/* Offered, until one returns true, each frame that is not a pause or a QP's. */
struct listener {
	bool (*receive)(struct listener *listener, const struct frame *frame,
	                const struct packet *packet);
	/* Optional: take the first so many of a run of frames that `packet` describes alike. */
	unsigned (*receive_run)(struct listener *listener, const struct frame *frames,
	                        unsigned count, const struct packet *packet);
	struct listener *next; /* the port's own */
};

/* Lets a layer above the engine add its own senders and listeners to a port, at set-up. */
struct attachment {
	void (*attach)(struct attachment *attachment, struct nic_port *port);
};

/* Set-up only. */
void nic_port_add_sender(struct nic_port *port, struct sender *sender);
void nic_port_add_listener(struct nic_port *port, struct listener *listener);

/* Call after changing `due` anywhere but in `emit`. */
void nic_port_wake(struct nic_port *port, struct sender *sender);

/* The MAC address to which NIC `nic` of the plan sends for `ip`; NULL until it is resolved. */
const struct mac_addr *nic_port_next_hop(struct nic_port *port, uint32_t nic,
                                         const struct ip_addr *ip);

/* Have that address resolved, if it is not yet. */
void nic_port_want_next_hop(struct nic_port *port, uint32_t nic, const struct ip_addr *ip);
