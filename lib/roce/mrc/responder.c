/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/responder.h"

#include "roce/mrc/parse.h"

#define WORD_PSNS 64

void mrc_responder_resume(struct mrc_qp *qp, const struct work *received)
{
	uint64_t messages = work_messages(received);
	uint64_t headers = NOMINAL_HEADER_BYTES + UDP_BYTES + qp->base.transport->overhead.data;
	uint64_t last_bytes = received->bytes - (messages - 1) * received->message_bytes;
	uint64_t padding = (messages - 1) * (-received->message_bytes % 4) + -last_bytes % 4;
	uint64_t immediates = received->verb == VERB_WRITE_IMMEDIATE ? messages : 0;

	qp->responder.messages = qp->responder.expectations.awaited = messages;
	qp->responder.received_bytes =
		(uint32_t)(work_frames(received, qp->base.headers.mtu) * headers + received->bytes +
	                   padding + immediates * IMMEDIATE_BYTES);
}

void mrc_responder_clear(struct mrc_responder *responder)
{
	g_free(responder->window);
	g_free(responder->sacks.ring);
	g_free(responder->nacks.ring);
}

/* The ring is longer than the range by a bitmap, so that one never reads around its end. */
static uint32_t window_words(const struct mrc_qp *qp)
{
	return 1U << g_bit_storage(qp->settings->psn_range / WORD_PSNS + 1);
}

static struct arrival_word *word_of(const struct mrc_qp *qp, uint64_t psn)
{
	return &qp->responder.window[psn / WORD_PSNS & (window_words(qp) - 1)];
}

static uint64_t bit_of(uint64_t psn)
{
	return UINT64_C(1) << psn % WORD_PSNS;
}

uint64_t mrc_responder_bitmap(const struct mrc_qp *qp, uint64_t base)
{
	uint64_t bitmap = base < qp->responder.expected;
	unsigned shift = base % WORD_PSNS;

	if (!qp->responder.held)
		return bitmap;
	bitmap |= word_of(qp, base)->arrived >> shift;
	return shift ? bitmap | word_of(qp, base + WORD_PSNS)->arrived << (WORD_PSNS - shift)
	             : bitmap;
}

static struct reply_trigger trigger_of(const struct frame *frame, const struct packet *packet)
{
	struct mrc_head head = mrc_read_head(frame, packet);

	return (struct reply_trigger){.entropy = head.entropy,
	                              .psn = head.psn,
	                              .timestamp = mrc_read_timestamp(frame, packet),
	                              .retransmitted = head.flags & BTH_RETRANSMITTED,
	                              .marked = (packet->traffic_class & ECN_CE) == ECN_CE};
}

/* For a frame that no SACK will name: the next bitmap must go back for it (7.5.2.2). */
static void leave_to_bitmap(struct mrc_responder *responder, uint64_t psn)
{
	if (psn >= responder->expected)
		responder->unreported = MIN(responder->unreported, psn);
}

static void owe_sack(struct mrc_responder *responder, struct reply_trigger trigger)
{
	if (responder->owes_plain_sack)
		leave_to_bitmap(responder, psn_unwrap(responder->plain.psn, responder->expected));
	responder->unsacked_bytes = 0;
	responder->owes_plain_sack = !trigger.marked && !trigger.is_probe;
	if (responder->owes_plain_sack)
		responder->plain = trigger;
	else
		trigger_queue_put(&responder->sacks, trigger);
}

static void owe_ack(struct mrc_responder *responder, struct entropy entropy)
{
	responder->owes_ack = true;
	responder->entropy = entropy;
}

static void owe_nack(struct mrc_responder *responder, struct reply_trigger trigger,
                     enum nack_reason reason)
{
	trigger.nack_reason = reason;
	trigger_queue_put(&responder->nacks, trigger);
}

/* Lengths and the remote key (Table 6-14). A NAK's syndrome, or 0. */
static inline uint8_t check(const struct mrc_qp *qp, const struct roce_packet *roce)
{
	if (G_UNLIKELY(roce->flags & OP_UNSUPPORTED))
		return SYNDROME_INVALID_REQUEST;

	struct mrc_write write = mrc_read_write(roce);
	uint32_t mtu = qp->base.headers.mtu, total = write.message_bytes;
	bool is_only = (roce->flags & OP_ONLY) == OP_ONLY;

	if (total > MESSAGE_MAX_BYTES || is_only != (total <= mtu))
		return SYNDROME_INVALID_REQUEST;
	if (write.payload_bytes != (is_only                 ? total
	                            : roce->flags & OP_LAST ? (total - 1) % mtu + 1
	                                                    : mtu))
		return SYNDROME_INVALID_REQUEST;
	/* An empty message touches no memory. */
	return total && write.key != qp->local_key ? SYNDROME_ACCESS_ERROR : 0;
}

static void refuse(struct mrc_qp *qp, const struct roce_packet *roce, struct entropy entropy)
{
	qp->responder.nak_syndrome = check(qp, roce);
	qp->responder.entropy = entropy;
	qp_halt(&qp->base,
	        roce->flags & OP_UNSUPPORTED ? QP_UNSUPPORTED_REQUEST : QP_INVALID_REQUEST);
}

static void hold(struct mrc_qp *qp, uint64_t psn, bool ends_message)
{
	struct mrc_responder *responder = &qp->responder;

	if (G_UNLIKELY(!responder->window))
		responder->window = g_new0(struct arrival_word, window_words(qp));

	struct arrival_word *word = word_of(qp, psn);

	word->arrived |= bit_of(psn);
	word->ends_message |= ends_message ? bit_of(psn) : 0;
	responder->held++;
	count_reordered(&rare_counters(qp->base.counters)->destination,
	                (uint32_t)(psn - responder->expected));
}

/* Move the cumulative PSN over the frames that were held. Returns the messages that they end. */
static uint32_t release_held(struct mrc_qp *qp)
{
	struct mrc_responder *responder = &qp->responder;
	uint32_t messages = 0;

	while (responder->held) {
		struct arrival_word *word = word_of(qp, responder->expected);
		uint64_t from_here = word->arrived & -bit_of(responder->expected);
		/* The carry of this sum clears the run of ones that begins at the expected PSN. */
		uint64_t run = from_here & ~(from_here + bit_of(responder->expected));
		unsigned count = (unsigned)__builtin_popcountll(run);

		if (!count)
			break;
		messages += (uint32_t)__builtin_popcountll(word->ends_message & run);
		word->arrived &= ~run;
		word->ends_message &= ~run;
		responder->held -= count;
		responder->expected += count;
	}
	return messages;
}

/* Of a frame that is new. Returns the messages that are now complete. */
static inline uint32_t place(struct mrc_qp *qp, uint64_t psn, const uint8_t *bth,
                             uint32_t payload_bytes, bool ends_message)
{
	struct mrc_responder *responder = &qp->responder;

	responder->received_bytes += mrc_read_udp_bytes(bth) + NOMINAL_HEADER_BYTES;
	responder->unsacked_bytes += sack_counted_bytes(payload_bytes);
	responder->highest = MAX(responder->highest, psn);
	if (psn != responder->expected) {
		hold(qp, psn, ends_message);
		return 0;
	}
	responder->expected++;
	return ends_message + (responder->held ? release_held(qp) : 0);
}

static inline bool draws_sack(const struct roce_packet *roce)
{
	return roce->bth[8] & (BTH_ASKS_ACK | BTH_RETRANSMITTED) || roce->congested;
}

static bool has_arrived(const struct mrc_qp *qp, uint64_t psn)
{
	return psn < qp->responder.expected ||
	       (qp->responder.held && word_of(qp, psn)->arrived & bit_of(psn));
}

bool mrc_only_takes_its_place(const struct mrc_qp *qp, uint64_t psn)
{
	const struct mrc_responder *responder = &qp->responder;

	if (psn == responder->expected)
		return !responder->held;
	return psn - responder->expected < qp->settings->psn_range && !has_arrived(qp, psn);
}

void mrc_responder_pass(struct mrc_qp *qp, unsigned count, uint32_t nominal_bytes,
                        uint32_t counted_bytes)
{
	struct mrc_responder *responder = &qp->responder;

	responder->expected += count;
	responder->highest = responder->expected - 1;
	responder->received_bytes += count * nominal_bytes;
	responder->unsacked_bytes += count * counted_bytes;
}

void mrc_responder_take_plain(struct mrc_qp *qp, uint64_t psn, const uint8_t *bth,
                              uint32_t payload_bytes)
{
	struct mrc_responder *responder = &qp->responder;
	const uint8_t *udp = bth - UDP_BYTES;

	place(qp, psn, bth, payload_bytes, false);
	if (responder->unsacked_bytes < qp->settings->sack_bytes) {
		leave_to_bitmap(responder, psn);
		return;
	}

	bool has_label = header_template_is_ipv6(&qp->base.headers);

	owe_sack(responder, (struct reply_trigger){
				    .entropy = {load_be16(udp),
	                                        has_label ? load_be16(udp - IPV6_BYTES + 2) : 0},
				    .psn = psn & PSN_MASK,
				    .timestamp = bth[8] & BTH_HAS_TSETH
	                                                 ? load_be16(bth + BTH_BYTES + METH_BYTES)
	                                                 : 0});
}

static inline void count_data(struct qp *base, const struct roce_packet *roce)
{
	base->counters->destination.frames_rx++;
	base->counters->destination.bytes_rx += roce->frame_bytes;
	base->counters->destination.ecn_ce_rx += roce->congested;
}

/* Whether a sound frame is a full Middle, with the headers that this QP would give it. */
static inline bool may_begin_stream(const struct mrc_qp *qp, const struct roce_packet *roce)
{
	return roce->opcode == MRC_WRITE_MIDDLE && !(roce->bth[1] >> 4 & 3) &&
	       roce->bth[8] == (qp->settings->timestamps ? BTH_HAS_TSETH : 0) && !roce->congested;
}

static void take_duplicate(struct mrc_qp *qp, struct reply_trigger trigger, uint64_t psn,
                           const struct roce_packet *roce)
{
	rare_counters(qp->base.counters)->destination.duplicate_rx++;
	owe_sack(&qp->responder, trigger);
	if (roce->ack_request && psn < qp->responder.expected)
		owe_ack(&qp->responder, trigger.entropy);
}

static inline void take_new(struct mrc_qp *qp, const struct frame *frame,
                            const struct packet *packet, uint64_t psn,
                            const struct roce_packet *roce)
{
	struct mrc_responder *responder = &qp->responder;
	uint32_t messages = place(qp, psn, roce->bth, roce->payload_bytes, roce->flags & OP_LAST);

	if (roce->ack_request) {
		responder->awaited = MAX(responder->awaited, psn + 1);
		if (qp->base.probe)
			latency_probe_answer(latency_probe_of_peer(qp->base.probe), roce->psn,
			                     roce->time);
	}

	/* All before an AckReq has come, perhaps only with this frame (7.5.2). */
	bool answers = responder->awaited && responder->awaited <= responder->expected;

	if (answers || draws_sack(roce) || responder->unsacked_bytes >= qp->settings->sack_bytes)
		owe_sack(responder, trigger_of(frame, packet));
	else
		leave_to_bitmap(responder, psn);
	if (answers)
		responder->awaited = 0;
	if (answers || messages)
		owe_ack(responder, mrc_read_head(frame, packet).entropy);
	if (!messages)
		return;
	responder->messages += messages;
	qp->base.counters->destination.messages_received += messages;
	expectations_complete(&responder->expectations, responder->messages, roce->time);
}

enum reception mrc_responder_receive(struct mrc_qp *qp, const struct frame *frame,
                                     const struct packet *packet, const struct roce_packet *roce,
                                     bool ahead_of_time)
{
	struct mrc_responder *responder = &qp->responder;
	uint64_t psn = psn_unwrap(roce->psn, responder->expected);
	bool is_valid = !check(qp, roce);

	if (is_valid && !qp->base.halted && !draws_sack(roce) && !(roce->flags & OP_LAST) &&
	    !mrc_replies_ready(responder) && mrc_frames_before_sack(qp, roce->payload_bytes) &&
	    mrc_only_takes_its_place(qp, psn)) {
		count_data(&qp->base, roce);
		mrc_responder_take_plain(qp, psn, roce->bth, roce->payload_bytes);
		return may_begin_stream(qp, roce) ? RECEIVED_IN_STREAM : RECEIVED_QUIETLY;
	}
	if (ahead_of_time)
		return RECEIVE_LATER;
	count_data(&qp->base, roce);
	if (G_UNLIKELY(qp->base.halted))
		return RECEIVED;
	if (G_UNLIKELY(psn >= responder->expected + qp->settings->psn_range)) {
		if (qp->settings->beyond_range == BEYOND_RANGE_NACK)
			owe_nack(responder, trigger_of(frame, packet), NACK_BEYOND_RANGE);
		return RECEIVED_TOO_EARLY;
	}
	if (G_UNLIKELY(has_arrived(qp, psn)))
		take_duplicate(qp, trigger_of(frame, packet), psn, roce);
	else if (G_UNLIKELY(!is_valid))
		refuse(qp, roce, mrc_read_head(frame, packet).entropy);
	else
		take_new(qp, frame, packet, psn, roce);
	return RECEIVED;
}

void mrc_responder_take_probe(struct mrc_qp *qp, const struct frame *frame,
                              const struct packet *packet, const struct roce_packet *roce)
{
	struct mrc_probe probe = mrc_read_probe(roce->bth);

	rare_counters(qp->base.counters)->destination.probes_rx++;
	if (!qp->base.halted)
		owe_sack(&qp->responder,
		         (struct reply_trigger){.entropy = mrc_read_head(frame, packet).entropy,
		                                .psn = probe.id,
		                                .timestamp = probe.timestamp,
		                                .marked = roce->congested,
		                                .is_probe = true});
}

void mrc_responder_take_trimmed(struct mrc_qp *qp, const struct frame *frame,
                                const struct packet *packet)
{
	const struct roce_settings *port = qp->base.port;
	struct reply_trigger trigger = trigger_of(frame, packet);
	/* A switch that has one DSCP for both does not tell the last hop from the others. */
	bool is_last_hop = packet->traffic_class >> 2 != port->trimmed_dscp;

	rare_counters(qp->base.counters)->destination.trimmed_rx++;
	trigger.trimmed_udp_bytes = mrc_read_udp_bytes(frame->data + packet->l4 + UDP_BYTES);
	if (!qp->base.halted)
		owe_nack(&qp->responder, trigger,
		         is_last_hop ? NACK_TRIMMED_LAST_HOP : NACK_TRIMMED);
}
