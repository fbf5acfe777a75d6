/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/rc/stream.h"

/* How many frames with this BTH, but for the PSN, the responder can take by only counting them. */
static inline uint32_t acceptable_middles(const struct rc_qp *qp, const uint8_t *bth)
{
	const struct responder *responder = &qp->responder;

	if (responder->open != opcode_info[bth[0]].flags || responder->held ||
	    responder->nak_sent || qp->base.halted ||
	    (qp->base.renew && bth[5] != responder->generation))
		return 0;
	return (responder->write_left - 1) / qp->base.headers.mtu;
}

static inline void take_middles(struct rc_qp *qp, uint32_t count, uint32_t frame_bytes)
{
	qp->responder.expected += count;
	if (qp->responder.write_left != UNKNOWN_LENGTH)
		qp->responder.write_left -= count * qp->base.headers.mtu;
	qp->base.counters->destination.frames_rx += count;
	qp->base.counters->destination.bytes_rx += (uint64_t)count * frame_bytes;
}

void stream_begin(const struct qp *base, const struct frame *frame, struct stream *stream)
{
	stream->icrc =
		frame_icrc(frame, stream->ip_end) ^
		icrc_word_term(base->headers.psn_table, load_be32(frame->data + stream->bth + 8));
}

/*
 * Their headers equal those of a frame that passed every check, but for the PSN, so by the CRC's
 * linearity this checks their ICRC too.
 */
VECTOR_CLONES struct stream_progress stream_receive(struct qp *base, const struct stream *stream,
                                                    const struct frame *frames, unsigned count,
                                                    time_ps sent_until G_GNUC_UNUSED)
{
	struct rc_qp *qp = rc_qp(base);
	const struct icrc_word_table *terms = base->headers.psn_table;
	const unsigned psn_at = stream->bth + 8;
	const uint32_t psn = qp->responder.expected & PSN_MASK;
	const uint32_t icrc = stream->icrc ^ icrc_word_term(terms, psn & ~0xffU);
	const uint32_t *low_terms = &terms->by_byte[0][psn & 0xff];
	/* Three overlapping chunks cover the 50 to 74 bytes before the PSN. */
	const unsigned last = psn_at - sizeof(header_chunk), middle = last / 2;
	const header_chunk head = *(const header_chunk *)stream->header,
			   body = *(const header_chunk *)(stream->header + middle),
			   tail = *(const header_chunk *)(stream->header + last);
	unsigned most = MIN(MIN(count, acceptable_middles(qp, stream->header + stream->bth)),
	                    256 - (psn & 0xff));
	unsigned taken = 0;

	for (; taken < most; taken++) {
		const struct frame *frame = &frames[taken];
		const uint8_t *data = frame->data;

		if (frame->length != stream->length || frame->stored < psn_at + 4 ||
		    load_be32(data + psn_at) != psn + taken)
			break;

		header_chunk differ = (*(const header_chunk *)data ^ head) |
		                      (*(const header_chunk *)(data + middle) ^ body) |
		                      (*(const header_chunk *)(data + last) ^ tail);

		differ |= __builtin_shufflevector(differ, differ, 2, 3, 0, 1);
		if (differ[0] | differ[1] |
		    (frame_icrc(frame, stream->ip_end) ^ icrc ^ low_terms[taken]))
			break;
	}
	take_middles(qp, taken, frame_counted_bytes(stream->length));
	return (struct stream_progress){.taken = taken};
}
