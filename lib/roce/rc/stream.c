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

struct middle_layout {
	size_t bth, icrc_at;
	bool is_long;  /* the headers take more than two chunks */
	bool is_whole; /* the ICRC is stored with the rest */
};

/*
 * How many of the frames are the next Middle frames. Their headers equal `headers`, which passed
 * every check, but for the PSN, so by the CRC's linearity this checks their ICRC too.
 */
G_ALWAYS_INLINE static inline unsigned count_middles(const struct rc_qp *qp, const uint8_t *headers,
                                                     struct middle_layout layout, uint32_t icrc,
                                                     const struct frame *frames, size_t most)
{
	const struct icrc_word_table *terms = qp->base.headers.psn_table;
	const uint32_t psn = qp->responder.expected & PSN_MASK;
	const uint32_t *low_terms = &terms->by_byte[0][psn & 0xff];
	const uint32_t lengths = frame_lengths(frames);
	struct header_chunks chunks;
	size_t count = 0;

	most = MIN(MIN(most, acceptable_middles(qp, headers + layout.bth)), 256 - (psn & 0xff));
	icrc ^= icrc_word_term(terms, psn & ~0xffU);
	header_chunks_load(&chunks, headers, layout.bth + BTH_BYTES, psn);
	for (; count < most && frame_lengths(&frames[count]) == lengths; count++) {
		const uint8_t *data = frames[count].data;
		uint32_t found = frames[count].trailer;

		if (layout.is_whole)
			memcpy(&found, data + layout.icrc_at, sizeof(found));
		if ((found ^ low_terms[count]) != icrc ||
		    header_chunks_compare(&chunks, layout.is_long, data))
			break;
		header_chunks_next_psn(&chunks);
	}
	return (unsigned)count;
}

/* Constants give each usual case a loop of its own. */
G_ALWAYS_INLINE static inline unsigned take_run(struct rc_qp *qp, const uint8_t *headers,
                                                size_t bth, size_t ip_end, uint32_t icrc,
                                                const struct frame *frames, unsigned count)
{
	const size_t icrc_at = ip_end - ICRC_BYTES;
	const bool is_whole = frames->stored >= ip_end;
	unsigned taken;

	if (bth + BTH_BYTES > 2 * sizeof(header_chunk))
		taken = count_middles(qp, headers,
		                      (struct middle_layout){bth, icrc_at, true, is_whole}, icrc,
		                      frames, count);
	else if (is_whole)
		taken = count_middles(qp, headers,
		                      (struct middle_layout){bth, icrc_at, false, true}, icrc,
		                      frames, count);
	else
		taken = count_middles(qp, headers,
		                      (struct middle_layout){bth, icrc_at, false, false}, icrc,
		                      frames, count);
	take_middles(qp, taken, frame_counted_bytes(frames->length));
	return taken;
}

VECTOR_CLONES struct stream_progress stream_receive(struct qp *base, const struct stream *stream,
                                                    const struct frame *frames, unsigned count,
                                                    time_ps sent_until G_GNUC_UNUSED)
{
	if (frames->length != stream->length || frames->stored < stream->bth + BTH_BYTES)
		return (struct stream_progress){0};
	return (struct stream_progress){.taken = take_run(rc_qp(base), stream->header, stream->bth,
	                                                  stream->ip_end, stream->icrc, frames,
	                                                  count)};
}

VECTOR_CLONES __attribute__((flatten)) unsigned
stream_open(struct qp *base, struct stream *stream, const struct frame *frames, unsigned count)
{
	const unsigned length = PLAIN_ROCE_BTH + BTH_BYTES + base->headers.mtu + ICRC_BYTES;
	struct packet packet;
	struct roce_packet roce;

	packet_parse_plain_roce(frames, &packet);
	if (frames->length != length || !roce_has_bth(frames, &packet) ||
	    roce_parse_as(OPCODE_WRITE_MIDDLE, frames, &packet, false, base->port->payload,
	                  &roce) != ROCE_SOUND ||
	    roce.payload_bytes != base->headers.mtu || roce.congested)
		return 0;

	uint32_t icrc =
		roce.icrc ^ icrc_word_term(base->headers.psn_table, load_be32(roce.bth + 8));
	unsigned taken =
		take_run(rc_qp(base), frames->data, PLAIN_ROCE_BTH, length, icrc, frames, count);

	if (!taken)
		return 0;
	memcpy(stream->header, frames->data, 2 * sizeof(header_chunk));
	stream->icrc = icrc;
	stream->length = stream->ip_end = (uint16_t)length;
	stream->bth = PLAIN_ROCE_BTH;
	return taken;
}
