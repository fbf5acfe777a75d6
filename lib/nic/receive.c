/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/port_state.h"

typedef uint64_t chunk __attribute__((vector_size(32), aligned(1), may_alias));

static inline unsigned size_bin(uint32_t bytes)
{
	static const uint16_t limits[SIZE_BINS] = {SIZE_BIN_LIMITS};
	/* Bins end just below each power of two from 128 up, and at three lengths between. */
	unsigned by_power = (unsigned)g_bit_storage(bytes | 64) - 7;

	return MIN(by_power + (bytes > limits[0]) + (bytes > limits[5]) + (bytes > limits[9]) +
	                   (bytes > limits[10]),
	           SIZE_BINS - 1);
}

static inline void count_received(struct nic_port *port, uint8_t priority, uint32_t frames,
                                  uint32_t bytes_each)
{
	port->counters.priority[priority].frames_rx += frames;
	port->counters.priority[priority].bytes_rx += (uint64_t)frames * bytes_each;
	port->counters.frames_rx_by_size[size_bin(bytes_each)] += frames;
}

static void count_dropped(struct nic_port *port, uint8_t priority, enum drop_reason reason)
{
	port->counters.drops[reason]++;
	port->counters.priority[priority].discards_rx++;
}

/*
 * Take the frames that continue the stream. Their headers equal those of a frame that passed every
 * check, but for the PSN, so by the CRC's linearity this checks their ICRC too.
 */
VECTOR_CLONES static unsigned take_stream(struct nic_port *port, const struct frame *frames,
                                          unsigned count)
{
	const struct stream *stream = &port->stream;
	struct qp *qp = &stream->qp->qp;
	const uint32_t psn = qp->responder.expected & PSN_MASK;
	const uint32_t icrc = stream->icrc ^ icrc_psn_term(qp->headers.psn_table, psn & ~0xffU);
	const uint32_t *low_terms = &qp->headers.psn_table->by_byte[0][psn & 0xff];
	/* Three overlapping chunks cover the 50 to 74 bytes before the PSN. */
	const unsigned psn_at = stream->psn_at, last = psn_at - sizeof(chunk), middle = last / 2;
	const chunk head = *(const chunk *)stream->header,
		    body = *(const chunk *)(stream->header + middle),
		    tail = *(const chunk *)(stream->header + last);
	unsigned most = MIN(MIN(count, qp_middles_welcome(qp, stream->opcode)), 256 - (psn & 0xff));
	unsigned taken = 0;

	for (; taken < most; taken++) {
		const struct frame *frame = &frames[taken];
		const uint8_t *data = frame->data;

		if (frame->length != stream->length || frame->stored < psn_at + 4 ||
		    load_be32(data + psn_at) != psn + taken)
			break;

		chunk differ = (*(const chunk *)data ^ head) |
		               (*(const chunk *)(data + middle) ^ body) |
		               (*(const chunk *)(data + last) ^ tail);

		if (differ[0] | differ[1] | differ[2] | differ[3] |
		    (frame_icrc(frame, stream->ip_end) ^ icrc ^ low_terms[taken]))
			break;
	}
	if (taken) {
		qp_take_middles(qp, taken, frame_counted_bytes(stream->length));
		count_received(port, stream->priority, taken, frame_counted_bytes(stream->length));
	}
	return taken;
}

static inline bool may_continue_stream(const struct stream *stream, const struct frame *frame)
{
	/* The QP number alone turns most strangers away. */
	return frame->length == stream->length && stream->qp &&
	       memcmp(frame->data + stream->psn_at - 4, stream->header + stream->psn_at - 4, 4) ==
	               0;
}

static void begin_stream(struct nic_port *port, struct nic_qp *qp, const struct frame *frame,
                         const struct packet *packet, const struct roce_packet *roce)
{
	struct stream *stream = &port->stream;

	if (roce->flags & ~(OP_SEND | OP_WRITE) || roce->congested ||
	    roce->payload_bytes != qp->qp.headers.mtu || roce->bth[1] >> 4 & 3 || qp->impairments ||
	    port->buffer.drain || port->settings->roce.full_icrc_check)
		return;
	memcpy(stream->header, frame->data, sizeof(stream->header));
	stream->qp = qp;
	stream->icrc =
		roce->icrc ^ icrc_psn_term(qp->qp.headers.psn_table, load_be32(roce->bth + 8));
	stream->length = frame->length;
	stream->ip_end = packet->end;
	stream->psn_at = (uint8_t)(roce->bth + 8 - frame->data);
	stream->opcode = roce->opcode;
	stream->priority = priority_of_class(port, packet->traffic_class);
}

static bool is_ours(const struct nic_port *port, const struct frame *frame,
                    const struct packet *packet)
{
	struct ip_addr destination = packet_destination(frame, packet);
	const struct nic *nic = g_hash_table_lookup(port->nic_by_ip, &destination);

	return nic && memcmp(frame->data, &nic->settings->mac, 6) == 0;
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

static unsigned take_without_qp(struct nic_port *port, const struct frame *frame,
                                const struct packet *packet, enum roce_verdict verdict,
                                bool too_soon)
{
	if (too_soon)
		return TOO_SOON;
	if (offer_to_listeners(port, frame, packet))
		return TAKEN;
	if (!is_ours(port, frame, packet))
		return DROP_NOT_OURS;
	if (verdict == ROCE_SOUND)
		return DROP_UNKNOWN_QP;
	return verdict == ROCE_BAD_ICRC ? DROP_BAD_ICRC : DROP_MALFORMED;
}

/* A First or Middle frame that asks for nothing, and so draws no answer if it is in sequence. */
static inline bool looks_quiet(const struct frame *frame, const struct packet *packet)
{
	const uint8_t *bth = frame->data + packet->l4 + UDP_BYTES;

	return frame->stored >= packet->l4 + UDP_BYTES + BTH_BYTES && bth[8] >> 7 == 0 &&
	       (packet->traffic_class & ECN_CE) != ECN_CE &&
	       opcode_info[bth[0]].flags & (OP_SEND | OP_WRITE) &&
	       !(opcode_info[bth[0]].flags & OP_LAST);
}

static inline unsigned take_roce(struct nic_port *port, const struct frame *frame,
                                 const struct packet *packet, bool too_soon)
{
	bool quiet = looks_quiet(frame, packet);
	struct roce_packet roce;

	if (too_soon && !quiet)
		return TOO_SOON;

	enum roce_verdict verdict =
		roce_parse(frame, packet, port->settings->roce.full_icrc_check, &roce);

	struct nic_qp *qp = verdict != ROCE_SOUND || roce.flags & OP_DETH
	                            ? NULL
	                            : qp_table_find(&port->qps, frame->data,
	                                            frame->data + packet->l3, roce.qp_number);

	if (G_UNLIKELY(!qp || !qp->connected))
		return take_without_qp(port, frame, packet, verdict, too_soon);
	quiet = quiet && psn_distance(roce.psn, qp->qp.responder.expected) == 0 &&
	        !qp->qp.responder.held;
	if (too_soon && !quiet)
		return TOO_SOON;
	if (G_UNLIKELY(qp->impairments) && impairments_drop_arrival(qp, &roce))
		return DROP_IMPAIRMENT;
	qp_receive(&qp->qp, &roce);
	if (!quiet || qp->qp.responder.nak_sent)
		nic_qp_update(qp, frame->time);
	begin_stream(port, qp, frame, packet, &roce);
	return TAKEN;
}

static unsigned take_other(struct nic_port *port, const struct frame *frame,
                           const struct packet *packet, bool too_soon)
{
	struct neighbour_message message;

	if (packet->protocol != PROTOCOL_UDP && neighbour_parse(frame, packet, &message)) {
		if (too_soon)
			return TOO_SOON;
		neighbours_receive(port, &message, frame->time);
	} else {
		struct listener *taker = offer_to_listeners(port, frame, packet);

		port->run_listener = taker && taker->receive_run ? taker : NULL;
	}
	return TAKEN;
}

/* False if the frame has to wait for the transmitter to catch up with it. */
static inline bool take_frame(struct nic_port *port, const struct frame *frame, bool too_soon)
{
	uint32_t bytes = frame_counted_bytes(frame->length);
	struct packet packet;
	struct pause pause;
	bool sound = packet_parse(frame, &packet);
	uint8_t priority = packet.l4 || !packet.vlan.tpid
	                           ? priority_of_class(port, packet.traffic_class)
	                           : (uint8_t)(packet.vlan.tci >> 13);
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
	if (fate == TAKEN) {
		count_received(port, priority, 1, bytes);
		port->counters.ecn_ce_rx += (packet.traffic_class & ECN_CE) == ECN_CE;
	} else if (fate != TOO_SOON) {
		count_dropped(port, priority, fate);
	}
	return fate != TOO_SOON;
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
	unsigned taken = 0;

	/* A virtual clock comes back many times with what is left of one burst. */
	if (qp_table_is_large(&port->qps) && sent_until == TIME_NEVER)
		qp_table_prefetch(&port->qps, frames, count);
	while (taken < count) {
		if (G_UNLIKELY(port->run_listener)) {
			taken += take_run(port, frames + taken, count - taken);
			continue;
		}
		if (may_continue_stream(&port->stream, &frames[taken]) && !port->link_down) {
			taken += take_stream(port, frames + taken, count - taken);
			if (taken == count)
				break;
		}
		if (!take_frame(port, &frames[taken], frames[taken].time > sent_until))
			break;
		taken++;
	}
	return taken;
}
