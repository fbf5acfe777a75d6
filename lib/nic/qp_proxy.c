/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/qp_proxy.h"

#include <stdatomic.h>

#include "base/compiler.h"
#include "roce/cm/message.h"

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

struct qp_proxy {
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
	struct qp_proxy *proxy = CONTAINER_OF(sender, struct qp_proxy, sender);
	const struct mac_addr *hop =
		proxy->has_peer ? nic_port_next_hop(proxy->port, 0, &proxy->peer) : NULL;

	sender->due = start + POLL_INTERVAL;
	frames->data = buffers[0];
	if ((proxy->has_peer && !hop) || !ring_take(&proxy->outgoing, frames))
		return 0;
	if (hop)
		memcpy(frames->data, hop, sizeof(*hop));
	return one_frame(frames, start, line);
}

static bool receive(struct listener *listener, const struct frame *frame,
                    const struct packet *packet)
{
	struct qp_proxy *proxy = CONTAINER_OF(listener, struct qp_proxy, listener);
	unsigned bth = packet->l4 + UDP_BYTES;

	if (!packet_is_roce(frame, packet) || frame->stored < bth + BTH_BYTES ||
	    frame->length > FRAME_CM_HEAD_BYTES)
		return false;

	uint32_t number = load_be32(frame->data + bth + 4) & QP_NUMBER_MASK;

	if (number != CM_QP_NUMBER && number != proxy->qp_number)
		return false;
	ring_put(&proxy->incoming, frame);
	return true;
}

static void attach(struct attachment *attachment, struct nic_port *port)
{
	struct qp_proxy *proxy = CONTAINER_OF(attachment, struct qp_proxy, attachment);

	proxy->port = port;
	nic_port_add_listener(port, &proxy->listener);
	nic_port_add_sender(port, &proxy->sender);
	if (proxy->has_peer)
		nic_port_want_next_hop(port, 0, &proxy->peer);
	proxy->sender.due = 0;
	nic_port_wake(port, &proxy->sender);
}

struct qp_proxy *qp_proxy_new(uint32_t qp_number, const struct ip_addr *peer, uint8_t priority)
{
	struct qp_proxy *proxy = g_new0(struct qp_proxy, 1);

	proxy->attachment.attach = attach;
	proxy->sender = (struct sender){.emit = emit, .priority = priority};
	proxy->listener.receive = receive;
	proxy->qp_number = qp_number;
	proxy->has_peer = peer != NULL;
	if (peer)
		proxy->peer = *peer;
	return proxy;
}

void qp_proxy_free(struct qp_proxy *proxy)
{
	g_free(proxy);
}

struct attachment *qp_proxy_attachment(struct qp_proxy *proxy)
{
	return &proxy->attachment;
}

void qp_proxy_send(struct qp_proxy *proxy, const struct frame *frame)
{
	ring_put(&proxy->outgoing, frame);
}

bool qp_proxy_receive(struct qp_proxy *proxy, struct frame *frame)
{
	return ring_take(&proxy->incoming, frame);
}
