/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/receive.h"
#include "nic/counting.h"
#include "nic/impairment.h"
#include "nic/neighbours.h"
#include "nic/pause.h"
#include "nic/port.h"
#include "nic/qp_call.h"
#include "nic/qp_order.h"
#include "nic/receive_buffer.h"
#include "roce/rc/stream.h"

#define BTH_QP_WORD 4

static void count_dropped(struct nic_port *port, uint8_t priority, enum drop_reason reason)
{
	port->counters.drops[reason]++;
	port->counters.priority[priority].discards_rx++;
}

static inline bool may_continue_stream(const struct nic_port *port, const struct frame *frame)
{
	const struct stream *stream = &port->stream;

	/* The opcode and the QP number alone rule out most other frames. */
	return frame->length == stream->length && port->stream_qp &&
	       memcmp(frame->data + stream->bth, stream->header + stream->bth, 8) == 0 &&
	       !port->link_down;
}

static struct stream_progress take_stream(struct nic_port *port, const struct frame *frames,
                                          unsigned count, time_ps sent_until)
{
	struct nic_qp *qp = port->stream_qp;
	struct stream_progress progress =
		qp->qp.transport->receive_stream(&qp->qp, &port->stream, frames, count, sent_until);

	if (progress.taken)
		count_received(port, port->stream_priority, progress.taken,
		               frame_counted_bytes(port->stream.length));
	if (progress.drew_reply)
		arbiter_update_qp(port, qp, time_min(frames[progress.taken - 1].time, sent_until));
	return progress;
}

static void begin_stream(struct nic_port *port, struct nic_qp *qp, const struct frame *frame,
                         const struct packet *packet)
{
	struct stream *stream = &port->stream;
	unsigned bth = packet->l4 + UDP_BYTES;

	/* These have to see each frame. */
	if (qp->impairments || port->buffer.drain || port->settings->roce.full_icrc_check)
		return;

	/* Two copies of fixed sizes cover the 54 to 78 bytes that end with the BTH. */
	unsigned rest = bth + BTH_BYTES - sizeof(header_chunk);

	memcpy(stream->header, frame->data, sizeof(stream->header) - sizeof(header_chunk));
	memcpy(stream->header + rest, frame->data + rest, sizeof(header_chunk));
	stream->length = frame->length;
	stream->ip_end = packet->end;
	stream->bth = (uint8_t)bth;
	qp->qp.transport->begin_stream(&qp->qp, frame, stream);
	port->stream_qp = qp;
	port->stream_priority = priority_of_class(port, packet->traffic_class);
}

static const struct nic *addressed_nic(const struct nic_port *port, const struct frame *frame,
                                       const struct packet *packet)
{
	struct ip_addr destination = packet_destination(frame, packet);
	const struct nic *nic = g_hash_table_lookup(port->nic_by_ip, &destination);

	return nic && memcmp(frame->data, &nic->settings->mac, 6) == 0 ? nic : NULL;
}

static struct listener *offer_to_listeners(const struct nic_port *port, const struct frame *frame,
                                           const struct packet *packet)
{
	struct listener *listener = port->listeners;

	while (listener && !listener->receive(listener, frame, packet))
		listener = listener->next;
	return listener;
}

/* What became of a frame, if it was not dropped. */
#define TAKEN DROP_REASON_COUNT
#define TOO_SOON (DROP_REASON_COUNT + 1)
#define QP_MAY_BE_OPEN (DROP_REASON_COUNT + 2)

static inline uint32_t qp_number_of(const struct frame *frame, const struct packet *packet)
{
	return load_be32(frame->data + packet->l4 + UDP_BYTES + BTH_QP_WORD) & QP_NUMBER_MASK;
}

static inline struct nic_qp *named_qp(const struct nic_port *port, const struct frame *frame,
                                      const struct packet *packet)
{
	if (G_UNLIKELY(frame->stored < packet->l4 + UDP_BYTES + BTH_BYTES))
		return NULL;
	return qp_table_find(&port->qps, frame->data + packet->l3, qp_number_of(frame, packet));
}

static inline bool qp_accepts_frame(const struct nic_qp *qp, const struct frame *frame,
                                    const struct packet *packet)
{
	return qp && qp->connected &&
	       qp_accepts_addresses(&qp->qp, frame->data, frame->data + packet->l3);
}

/* Its UDP length is still that of the whole frame. */
static bool was_trimmed(const struct nic_port *port, const struct frame *frame,
                        const struct packet *packet)
{
	return has_trimmed_dscp(&port->settings->roce, packet) &&
	       load_be16(frame->data + packet->l4 + 4) > packet->end - packet->l4;
}

static unsigned drop_for(const struct nic_port *port, const struct frame *frame,
                         const struct packet *packet, enum roce_verdict verdict)
{
	if (verdict == ROCE_SOUND)
		return DROP_UNKNOWN_QP;
	if (was_trimmed(port, frame, packet))
		return frame->stored >= packet->l4 + UDP_BYTES + BTH_BYTES ? DROP_TRIMMED
		                                                           : DROP_BAD_TRIM;
	if (verdict == ROCE_BAD_FEEDBACK)
		return DROP_BAD_FEEDBACK;
	return verdict == ROCE_BAD_ICRC ? DROP_BAD_ICRC : DROP_MALFORMED;
}

static enum roce_verdict parse_for(const struct nic_qp *qp, const struct frame *frame,
                                   const struct packet *packet, struct roce_packet *roce)
{
	return qp->qp.transport->parse(frame, packet, qp->qp.port->full_icrc_check,
	                               qp->qp.port->payload, roce);
}

/* The bytes of a raw flow may name a QP by chance. */
static unsigned take_unfit(struct nic_port *port, const struct nic_qp *qp,
                           const struct frame *frame, const struct packet *packet)
{
	struct roce_packet roce;

	if (offer_to_listeners(port, frame, packet))
		return TAKEN;
	return drop_for(port, frame, packet, parse_for(qp, frame, packet, &roce));
}

static bool is_impaired(struct nic_qp *qp, const struct frame *frame, const struct packet *packet)
{
	struct roce_packet roce;

	return parse_for(qp, frame, packet, &roce) == ROCE_SOUND &&
	       impairments_drop_arrival(qp, &roce);
}

/* Of a frame that its QP has looked at, and has not kept. */
static unsigned fate_of(struct nic_port *port, const struct packet *packet,
                        enum reception reception)
{
	if (reception == RECEIVED_TRIMMED)
		return DROP_TRIMMED;
	if (reception != RECEIVED_TOO_EARLY)
		return reception == RECEIVED_BAD_TRIM ? DROP_BAD_TRIM : DROP_BAD_SACK;
	/* Its QP has counted it as received, so the port does too. */
	count_dropped(port, priority_of_class(port, packet->traffic_class), DROP_REORDER_WINDOW);
	return TAKEN;
}

/* End the call in which a QP was given a frame. */
static inline unsigned leave_qp(struct nic_port *port, struct nic_qp *qp, const struct frame *frame,
                                const struct packet *packet, bool too_soon,
                                enum reception reception)
{
	if (reception < RECEIVED_QUIETLY) {
		qp_leave(port, qp, frame->time);
		return G_LIKELY(reception == RECEIVED) ? TAKEN : fate_of(port, packet, reception);
	}
	qp_leave_unchanged(qp);
	if (reception == RECEIVED_IN_STREAM)
		begin_stream(port, qp, frame, packet);
	else if (reception != RECEIVED_QUIETLY)
		return too_soon ? TOO_SOON : take_unfit(port, qp, frame, packet);
	return TAKEN;
}

static inline unsigned take_on_qp(struct nic_port *port, struct nic_qp *qp,
                                  const struct frame *frame, const struct packet *packet,
                                  bool too_soon)
{
	if (G_UNLIKELY(qp->impairments)) {
		if (too_soon)
			return TOO_SOON;
		if (is_impaired(qp, frame, packet))
			return DROP_IMPAIRMENT;
	}
	qp_enter(qp);
	return leave_qp(port, qp, frame, packet, too_soon,
	                qp->qp.transport->receive(&qp->qp, frame, packet, too_soon));
}

/* For a frame that no QP accepts. The owner is asked only if its number is not in use at all. */
static unsigned take_unclaimed(struct nic_port *port, const struct frame *frame,
                               const struct packet *packet, bool number_in_use)
{
	if (offer_to_listeners(port, frame, packet))
		return TAKEN;

	const struct nic *nic = addressed_nic(port, frame, packet);
	struct roce_packet roce;

	if (!nic)
		return DROP_NOT_OURS;

	enum roce_verdict verdict =
		transports_parse(frame, packet, port->settings->roce.full_icrc_check,
	                         port->settings->roce.payload, &roce);
	unsigned drop = drop_for(port, frame, packet, verdict);
	/* The first frame of a QP may come trimmed, and must still draw its NACK. */
	bool names_qp = drop == DROP_TRIMMED || (verdict == ROCE_SOUND && !(roce.flags & OP_DETH));

	if (!names_qp || number_in_use || !port->events->qp_missing)
		return drop;

	enum qp_absence absence = port->events->qp_missing(
		port->events, nic->index, qp_number_of(frame, packet), frame->time);

	if (absence == QP_OPENED)
		return QP_MAY_BE_OPEN;
	return absence == QP_ENDED ? DROP_QP_ENDED : DROP_UNKNOWN_QP;
}

/* Saves looking for the QP of a frame that is marked, asks for an ACK, or is not full. */
static inline bool cannot_be_quiet(const struct frame *frame, const struct packet *packet)
{
	unsigned bth = packet->l4 + UDP_BYTES;

	return packet->end < bth + BTH_BYTES + IB_MTU_MIN || frame->stored < bth + BTH_BYTES ||
	       frame->data[bth + 8] >> 7 || (packet->traffic_class & ECN_CE) == ECN_CE;
}

static inline unsigned take_roce(struct nic_port *port, const struct frame *frame,
                                 const struct packet *packet, bool too_soon)
{
	if (too_soon && cannot_be_quiet(frame, packet))
		return TOO_SOON;

	struct nic_qp *qp = named_qp(port, frame, packet);

	if (G_UNLIKELY(!qp_accepts_frame(qp, frame, packet))) {
		unsigned fate = too_soon ? TOO_SOON : take_unclaimed(port, frame, packet, qp);

		if (fate != QP_MAY_BE_OPEN)
			return fate;
		qp = named_qp(port, frame, packet);
		if (!qp_accepts_frame(qp, frame, packet))
			return DROP_UNKNOWN_QP;
	}
	return take_on_qp(port, qp, frame, packet, too_soon);
}

static unsigned take_other(struct nic_port *port, const struct frame *frame,
                           const struct packet *packet, bool too_soon)
{
	struct neighbour_message message;

	if (packet->protocol != PROTOCOL_UDP && neighbour_parse(frame, packet, &message)) {
		if (too_soon)
			return TOO_SOON;
		neighbours_receive(port, &message, frame->time);
		if (offer_to_listeners(port, frame, packet))
			return TAKEN;
		port->counters.neighbour_frames_rx++;
		port->counters.neighbour_bytes_rx += frame_counted_bytes(frame->length);
	} else {
		struct listener *taker = offer_to_listeners(port, frame, packet);

		port->run_listener = taker && taker->receive_run ? taker : NULL;
	}
	return TAKEN;
}

static inline bool count_fate(struct nic_port *port, const struct frame *frame,
                              const struct packet *packet, uint8_t priority, unsigned fate)
{
	if (G_LIKELY(fate == TAKEN)) {
		count_received(port, priority, 1, frame_counted_bytes(frame->length));
		if ((packet->traffic_class & ECN_CE) == ECN_CE)
			port->counters.ecn_ce_rx++;
	} else if (fate != TOO_SOON) {
		count_dropped(port, priority, fate);
	}
	return fate != TOO_SOON;
}

/* False if the frame has to wait for the transmitter to catch up with it. */
__attribute__((noinline)) static bool take_any_frame(struct nic_port *port,
                                                     const struct frame *frame, bool too_soon)
{
	uint32_t bytes = frame_counted_bytes(frame->length);
	struct packet packet;
	struct pause pause;
	bool sound = G_LIKELY(packet_parse(frame, &packet)) ||
	             (has_trimmed_dscp(&port->settings->roce, &packet) &&
	              packet_end_trimmed_roce(frame, &packet));
	uint8_t priority = priority_of_packet(port, &packet);
	unsigned fate;

	if (too_soon && (packet.ether_type == ETHER_MAC_CONTROL || port->buffer.drain))
		return false;
	if (G_UNLIKELY(!sound || port->link_down)) {
		fate = sound ? DROP_PORT_DOWN : DROP_MALFORMED;
	} else if (packet.ether_type == ETHER_MAC_CONTROL && pause_parse(frame, &packet, &pause)) {
		port->counters.frames_rx++;
		port->counters.bytes_rx += bytes;
		port->counters.frames_rx_by_size[size_bin(bytes)]++;
		pauses_receive(port, &pause, frame->time);
		return true;
	} else if (port->buffer.drain && !receive_buffer_admit(port, frame, priority)) {
		fate = DROP_RX_BUFFER;
	} else if (packet_is_roce(frame, &packet)) {
		fate = take_roce(port, frame, &packet, too_soon);
	} else {
		fate = take_other(port, frame, &packet, too_soon);
	}
	return count_fate(port, frame, &packet, priority, fate);
}

/* Whether a plain frame has all the addresses by which the stream's QP was found and accepted. */
static inline bool is_for_stream_qp(const struct nic_port *port, const struct frame *frame)
{
	const unsigned ip_addresses = ETHERNET_BYTES + 12, qp_word = PLAIN_ROCE_BTH + BTH_QP_WORD;
	const uint8_t *own = frame->data, *known = port->stream.header;

	return memcmp(own + qp_word, known + qp_word, 4) == 0 &&
	       memcmp(own + ip_addresses, known + ip_addresses, 8) == 0 &&
	       memcmp(own, known, sizeof(struct mac_addr)) == 0 &&
	       port->stream.bth == PLAIN_ROCE_BTH && port->stream_qp;
}

/* The first frames of a QP's turn, in one call. Returns how many it took. */
static inline unsigned open_stream(struct nic_port *port, struct nic_qp *qp,
                                   const struct frame *frames, unsigned count, uint8_t priority)
{
	unsigned taken = stream_open(&qp->qp, &port->stream, frames, count);

	if (!taken)
		return 0;
	port->stream_qp = qp;
	port->stream_priority = priority;
	count_received(port, priority, taken, frame_counted_bytes(frames->length));
	return taken;
}

/*
 * Take the first frame, and perhaps some that follow, unless it has to wait. This is a short cut
 * for a plain frame that goes straight to an open QP.
 */
static inline unsigned take_next(struct nic_port *port, struct qp_order *order,
                                 const struct frame *frame, unsigned count, bool too_soon)
{
	if (!frame_is_plain_roce(frame) || G_UNLIKELY(port->link_down || port->buffer.drain)) {
		qp_order_give_up(order, &port->qps, frame, count);
		return take_any_frame(port, frame, too_soon);
	}

	struct nic_qp *qp = port->stream_qp;
	struct packet packet;

	packet_parse_plain_roce(frame, &packet);
	if (too_soon && cannot_be_quiet(frame, &packet))
		return 0;
	if (!is_for_stream_qp(port, frame)) {
		qp = qp_table_is_large(&port->qps) ? qp_order_find(order, &port->qps, frame, count)
		                                   : named_qp(port, frame, &packet);
		if (G_UNLIKELY(!qp_accepts_frame(qp, frame, &packet) || qp->impairments))
			return take_any_frame(port, frame, too_soon);
	}

	const uint8_t priority = priority_of_class(port, packet.traffic_class);
	const bool is_rc = qp->qp.transport == &rc_transport;

	if (is_rc && frame->data[PLAIN_ROCE_BTH] == OPCODE_WRITE_MIDDLE &&
	    !qp->qp.port->full_icrc_check) {
		unsigned taken = open_stream(port, qp, frame, count, priority);

		if (G_LIKELY(taken))
			return taken;
	}
	order->asked_for_ack |= frame->data[PLAIN_ROCE_BTH + 8] >> 7;
	qp_enter(qp);

	enum reception reception =
		G_LIKELY(is_rc) ? rc_receive_plain(&qp->qp, frame, too_soon)
				: qp->qp.transport->receive(&qp->qp, frame, &packet, too_soon);

	return count_fate(port, frame, &packet, priority,
	                  leave_qp(port, qp, frame, &packet, too_soon, reception));
}

/* From the type on, these bytes hold all that packet_parse() reads. */
static inline bool parses_alike(const struct frame *frame, const struct frame *other)
{
	return frame->length == other->length && frame->stored == other->stored &&
	       memcmp(frame->data + 12, other->data + 12, 16) == 0;
}

/* A short cut for the frames of a raw flow, which come in turns of several. */
static unsigned take_run(struct nic_port *port, const struct frame *frames, unsigned count)
{
	struct listener *listener = g_steal_pointer(&port->run_listener);
	struct packet packet;
	unsigned alike = 0;

	if (port->link_down || port->buffer.drain || !packet_parse(frames, &packet) || !packet.l4 ||
	    packet.protocol == PROTOCOL_ICMPV6)
		return 0;
	while (alike < count && parses_alike(&frames[alike], frames) &&
	       !packet_is_roce(&frames[alike], &packet))
		alike++;

	unsigned taken = alike ? listener->receive_run(listener, frames, alike, &packet) : 0;

	if (!taken)
		return 0;
	port->run_listener = listener;
	count_received(port, priority_of_class(port, packet.traffic_class), taken,
	               frame_counted_bytes(frames->length));
	if ((packet.traffic_class & ECN_CE) == ECN_CE)
		port->counters.ecn_ce_rx += taken;
	return taken;
}

unsigned nic_port_receive(struct nic_port *port, const struct frame *frames, unsigned count,
                          time_ps sent_until)
{
	struct qp_order order = {0};
	unsigned taken = 0;

	if (qp_table_is_large(&port->qps)) {
		order.data_place = port->stream_qp ? port->stream_qp->place : 0;
		/* A virtual clock comes back many times with what is left of one burst. */
		order.may_fetch_burst = sent_until == TIME_NEVER;
	}
	while (taken < count) {
		if (G_UNLIKELY(port->run_listener)) {
			taken += take_run(port, frames + taken, count - taken);
			continue;
		}
		if (may_continue_stream(port, &frames[taken])) {
			struct stream_progress progress =
				take_stream(port, frames + taken, count - taken, sent_until);

			taken += progress.taken;
			if (taken == count || progress.next_is_too_soon)
				break;
		}

		unsigned more = take_next(port, &order, frames + taken, count - taken,
		                          frames[taken].time > sent_until);

		if (!more)
			break;
		taken += more;
	}
	return taken;
}
