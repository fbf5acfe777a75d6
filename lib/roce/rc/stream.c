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
 * How many of the frames are the next Middle frames. Their headers equal those of a frame that
 * passed every check, but for the PSN, so by the CRC's linearity this checks their ICRC too.
 */
G_ALWAYS_INLINE static inline unsigned count_middles(const struct rc_qp *qp,
                                                     const struct stream *stream,
                                                     const struct frame *frames, size_t most,
                                                     bool is_long, bool is_whole)
{
	const struct icrc_word_table *terms = qp->base.headers.psn_table;
	const uint32_t psn = qp->responder.expected & PSN_MASK;
	const uint32_t icrc = stream->icrc ^ icrc_word_term(terms, psn & ~0xffU);
	const uint32_t *low_terms = &terms->by_byte[0][psn & 0xff];
	const uint32_t lengths = frame_lengths(frames);
	const size_t icrc_at = stream->ip_end - ICRC_BYTES;
	struct header_chunks chunks;
	size_t count = 0;

	header_chunks_load(&chunks, stream->header, stream->bth + BTH_BYTES, psn);
	for (; count < most && frame_lengths(&frames[count]) == lengths; count++) {
		const uint8_t *data = frames[count].data;
		uint32_t found = frames[count].trailer;

		if (is_whole)
			memcpy(&found, data + icrc_at, sizeof(found));
		if (header_chunks_compare(&chunks, is_long, data) ||
		    (found ^ low_terms[count]) != icrc)
			break;
		header_chunks_next_psn(&chunks);
	}
	return (unsigned)count;
}

VECTOR_CLONES struct stream_progress stream_receive(struct qp *base, const struct stream *stream,
                                                    const struct frame *frames, unsigned count,
                                                    time_ps sent_until G_GNUC_UNUSED)
{
	struct rc_qp *qp = rc_qp(base);
	const unsigned headers_end = stream->bth + BTH_BYTES;
	const bool is_whole = frames->stored >= stream->ip_end;
	unsigned most = MIN(MIN(count, acceptable_middles(qp, stream->header + stream->bth)),
	                    256 - (qp->responder.expected & 0xff));
	unsigned taken;

	if (frames->length != stream->length || frames->stored < headers_end)
		return (struct stream_progress){0};
	/* Constants give each usual case a loop of its own. */
	if (headers_end > 2 * sizeof(header_chunk))
		taken = count_middles(qp, stream, frames, most, true, is_whole);
	else if (is_whole)
		taken = count_middles(qp, stream, frames, most, false, true);
	else
		taken = count_middles(qp, stream, frames, most, false, false);
	take_middles(qp, taken, frame_counted_bytes(stream->length));
	return (struct stream_progress){.taken = taken};
}
