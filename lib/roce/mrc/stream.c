/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/stream.h"

#include "roce/mrc/responder.h"

static inline unsigned reth_offset(bool has_tseth)
{
	return BTH_BYTES + METH_BYTES + (has_tseth ? TSETH_BYTES : 0);
}

static inline struct message_words read_message_words(const uint8_t *bth, bool has_tseth)
{
	const uint8_t *reth = bth + reth_offset(has_tseth);

	return (struct message_words){load_be32(bth + BTH_BYTES), load_be32(reth),
	                              load_be32(reth + 8), load_be32(reth + 12)};
}

static inline bool is_of_same_message(const uint8_t *bth, const uint8_t *other, bool has_tseth)
{
	unsigned reth = reth_offset(has_tseth);

	return memcmp(bth + BTH_BYTES, other + BTH_BYTES, METH_BYTES) == 0 &&
	       memcmp(bth + reth, other + reth, 4) == 0 &&
	       memcmp(bth + reth + 8, other + reth + 8, 8) == 0;
}

static inline uint32_t own_icrc_term(const struct mrc_icrc_terms *terms, const uint8_t *bth,
                                     bool has_tseth)
{
	return frame_icrc_term(terms, load_be16(bth - UDP_BYTES), load_be32(bth + 8),
	                       load_be32(bth + reth_offset(has_tseth) + 4)) ^
	       (has_tseth ? icrc_word_term(terms->tseth, load_be32(bth + BTH_BYTES + METH_BYTES))
	                  : 0);
}

void mrc_stream_begin(const struct qp *base, const struct frame *frame, struct stream *stream)
{
	const struct mrc_qp *qp = mrc_qp(base);
	const uint8_t *bth = frame->data + stream->bth;
	uint8_t *udp = stream->varying + stream->bth - UDP_BYTES;
	bool has_tseth = qp->settings->timestamps;

	stream->icrc = frame_icrc(frame, stream->ip_end) ^
	               own_icrc_term(qp->icrc_terms, bth, has_tseth) ^
	               message_icrc_term(qp->icrc_terms, read_message_words(bth, has_tseth));
	memset(stream->varying, 0, sizeof(stream->varying));
	store_be16(udp, UINT16_MAX);
	if (header_template_is_ipv6(&base->headers))
		store_be16(udp - IPV6_BYTES + 2, UINT16_MAX);
}

/* Three overlapping chunks cover the 51 to 75 bytes before the PSN. */
G_ALWAYS_INLINE static inline bool has_streams_headers(const struct stream *stream,
                                                       const uint8_t *data)
{
	const unsigned last = stream->bth + 9 - sizeof(header_chunk),
		       places[] = {0, last / 2, last};
	header_chunk differ = {0};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		differ |= (*(const header_chunk *)(data + places[i]) ^
		           *(const header_chunk *)(stream->header + places[i])) &
		          ~*(const header_chunk *)(stream->varying + places[i]);
	differ |= __builtin_shufflevector(differ, differ, 2, 3, 0, 1);
	return !(differ[0] | differ[1]);
}

/*
 * Their headers equal those of a frame that passed every check, but for words that are checked
 * here, so by the CRC's linearity this checks their ICRC too.
 */
G_ALWAYS_INLINE static inline struct stream_progress
receive(struct mrc_qp *qp, const struct stream *stream, const struct frame *frames, unsigned count,
        time_ps sent_until, bool has_tseth)
{
	const struct mrc_icrc_terms *terms = qp->icrc_terms;
	const unsigned stored = stream->bth + reth_offset(has_tseth) + RETH_BYTES;
	const uint8_t *first = frames->data + stream->bth;
	const uint32_t mtu = qp->base.headers.mtu;
	struct stream_progress progress = {0};

	if (frames->stored < stored || qp->base.halted)
		return progress;

	struct message_words words = read_message_words(first, has_tseth);
	const uint32_t icrc = stream->icrc ^ message_icrc_term(terms, words);

	if (words.key != qp->local_key || words.message_bytes <= mtu ||
	    words.message_bytes > MESSAGE_MAX_BYTES)
		return progress;
	for (; progress.taken < count; progress.taken++) {
		const struct frame *frame = &frames[progress.taken];
		const uint8_t *bth = frame->data + stream->bth;

		if (frame->length != stream->length || frame->stored < stored ||
		    !has_streams_headers(stream, frame->data) ||
		    !is_of_same_message(bth, first, has_tseth) ||
		    frame_icrc(frame, stream->ip_end) !=
		            (icrc ^ own_icrc_term(terms, bth, has_tseth)))
			break;

		uint64_t psn = psn_unwrap(load_be32(bth + 8), qp->responder.expected);

		if (!mrc_only_takes_its_place(qp, psn))
			break;
		if (!mrc_passes_unanswered(qp, mtu)) {
			if ((progress.next_is_too_soon = frame->time > sent_until))
				break;
			progress.drew_reply = true;
		}
		mrc_responder_take_plain(qp, psn, bth, mtu);
	}
	qp->base.counters->destination.frames_rx += progress.taken;
	qp->base.counters->destination.bytes_rx +=
		(uint64_t)progress.taken * frame_counted_bytes(stream->length);
	return progress;
}

VECTOR_CLONES __attribute__((flatten)) struct stream_progress
mrc_stream_receive(struct qp *base, const struct stream *stream, const struct frame *frames,
                   unsigned count, time_ps sent_until)
{
	struct mrc_qp *qp = mrc_qp(base);

	/* A constant gives each case a loop of its own. */
	return qp->settings->timestamps ? receive(qp, stream, frames, count, sent_until, true)
	                                : receive(qp, stream, frames, count, sent_until, false);
}
