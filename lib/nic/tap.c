/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/tap.h"

#include <stdatomic.h>

#include "base/compiler.h"
#include "roce/cm_message.h"

#define RING_FRAMES 64
#define POLL_INTERVAL (100 * PS_PER_US)

/* One thread puts, and one takes. */
struct ring {
	_Atomic uint32_t put, taken;
	struct slot {
		uint16_t length;
		uint8_t bytes[FRAME_CM_HEAD_BYTES];
	} slots[RING_FRAMES];
};

struct tap {
	struct attachment attachment;
	struct sender sender;
	struct listener listener;
	struct nic_port *port;
	uint32_t qp_number;
	bool has_peer;
	struct ip_addr peer;
	struct ring outgoing, incoming;
};

static void ring_put(struct ring *ring, const struct frame *frame)
{
	uint32_t put = ring->put;
	struct slot *slot = &ring->slots[put % RING_FRAMES];

	if (put - ring->taken == RING_FRAMES)
		return;
	slot->length = frame->length;
	frame_expand(frame, slot->bytes);
	ring->put = put + 1;
}

static bool ring_take(struct ring *ring, struct frame *frame)
{
	uint32_t taken = ring->taken;
	const struct slot *slot = &ring->slots[taken % RING_FRAMES];

	if (taken == ring->put)
		return false;
	*frame =
		(struct frame){.data = frame->data, .length = slot->length, .stored = slot->length};
	memcpy(frame->data, slot->bytes, slot->length);
	ring->taken = taken + 1;
	return true;
}

static unsigned emit(struct sender *sender, time_ps start, time_ps until G_GNUC_UNUSED,
                     byte_time line, uint8_t *const *buffers, struct frame *frames,
                     unsigned room G_GNUC_UNUSED)
{
	struct tap *tap = CONTAINER_OF(sender, struct tap, sender);
	const struct mac_addr *hop =
		tap->has_peer ? nic_port_next_hop(tap->port, 0, &tap->peer) : NULL;

	sender->due = start + POLL_INTERVAL;
	frames->data = buffers[0];
	if ((tap->has_peer && !hop) || !ring_take(&tap->outgoing, frames))
		return 0;
	if (hop)
		memcpy(frames->data, hop, sizeof(*hop));
	return one_frame(frames, start, line);
}

static bool receive(struct listener *listener, const struct frame *frame,
                    const struct packet *packet)
{
	struct tap *tap = CONTAINER_OF(listener, struct tap, listener);
	unsigned bth = packet->l4 + UDP_BYTES;

	if (!packet_is_roce(frame, packet) || frame->stored < bth + BTH_BYTES ||
	    frame->length > FRAME_CM_HEAD_BYTES)
		return false;

	uint32_t number = load_be32(frame->data + bth + 4) & QP_NUMBER_MASK;

	if (number != CM_QP_NUMBER && number != tap->qp_number)
		return false;
	ring_put(&tap->incoming, frame);
	return true;
}

static void attach(struct attachment *attachment, struct nic_port *port)
{
	struct tap *tap = CONTAINER_OF(attachment, struct tap, attachment);

	tap->port = port;
	nic_port_add_listener(port, &tap->listener);
	nic_port_add_sender(port, &tap->sender);
	if (tap->has_peer)
		nic_port_want_next_hop(port, 0, &tap->peer);
	tap->sender.due = 0;
	nic_port_wake(port, &tap->sender);
}

struct tap *tap_new(uint32_t qp_number, const struct ip_addr *peer, uint8_t priority)
{
	struct tap *tap = g_new0(struct tap, 1);

	tap->attachment.attach = attach;
	tap->sender = (struct sender){.emit = emit, .priority = priority};
	tap->listener.receive = receive;
	tap->qp_number = qp_number;
	tap->has_peer = peer != NULL;
	if (peer)
		tap->peer = *peer;
	return tap;
}

void tap_free(struct tap *tap)
{
	g_free(tap);
}

struct attachment *tap_attachment(struct tap *tap)
{
	return &tap->attachment;
}

void tap_send(struct tap *tap, const struct frame *frame)
{
	ring_put(&tap->outgoing, frame);
}

bool tap_receive(struct tap *tap, struct frame *frame)
{
	return ring_take(&tap->incoming, frame);
}
