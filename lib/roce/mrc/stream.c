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

/* Of the bytes [from, to) of the word at `word`. */
static inline uint32_t bytes_term(const struct icrc_word_table *table, const uint8_t *word,
                                  unsigned from, unsigned to)
{
	uint32_t term = 0;

	for (unsigned i = from; i < to; i++)
		term ^= table->by_byte[3 - i][word[i]];
	return term;
}

/* Of the source port, the PSN, the address's low word and the TSETH. */
static inline uint32_t own_icrc_term(const struct mrc_icrc_terms *terms, const uint8_t *bth,
                                     bool has_tseth)
{
	return bytes_term(terms->ports, bth - UDP_BYTES, 0, 2) ^
	       bytes_term(terms->psn, bth + 8, 1, 4) ^
	       bytes_term(terms->address_low, bth + reth_offset(has_tseth) + 4, 0, 4) ^
	       (has_tseth ? bytes_term(terms->tseth, bth + BTH_BYTES + METH_BYTES, 0, 4) : 0);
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
 * How many of the frames are sound, and of one message. Their headers equal those of a frame that
 * passed every check, but for words that are checked here, so by the CRC's linearity this checks
 * their ICRC too. `in_order` tells whether their PSNs are the expected one and those after it.
 */
G_ALWAYS_INLINE static inline unsigned count_sound(const struct mrc_qp *qp,
                                                   const struct stream *stream,
                                                   const struct frame *frames, unsigned most,
                                                   bool has_tseth, bool *in_order)
{
	const struct mrc_icrc_terms *terms = qp->icrc_terms;
	const unsigned stored = stream->bth + reth_offset(has_tseth) + RETH_BYTES;
	const uint8_t *first = frames->data + stream->bth;

	if (!most || frames->stored < stored)
		return 0;

	const struct message_words words = read_message_words(first, has_tseth);
	const uint32_t icrc = stream->icrc ^ message_icrc_term(terms, words);
	uint32_t disorder = 0;
	unsigned count = 0;

	if (words.key != qp->local_key || words.message_bytes <= qp->base.headers.mtu ||
	    words.message_bytes > MESSAGE_MAX_BYTES)
		return 0;
	for (; count < most; count++) {
		const struct frame *frame = &frames[count];
		const uint8_t *bth = frame->data + stream->bth;

		if (frame->length != stream->length || frame->stored < stored ||
		    !has_streams_headers(stream, frame->data) ||
		    !is_of_same_message(bth, first, has_tseth) ||
		    frame_icrc(frame, stream->ip_end) !=
		            (icrc ^ own_icrc_term(terms, bth, has_tseth)))
			break;
		disorder |= load_be32(bth + 8) ^ (uint32_t)(qp->responder.expected + count);
	}
	*in_order = !(disorder & PSN_MASK);
	return count;
}

/* Of a run of SACKs, only the last is sent, so the frames before its trigger are only counted. */
static void take_in_order(struct mrc_qp *qp, const struct stream *stream,
                          const struct frame *frames, unsigned count)
{
	const uint32_t mtu = qp->base.headers.mtu, each = sack_counted_bytes(mtu);
	const uint32_t nominal = NOMINAL_HEADER_BYTES + stream->ip_end - (stream->bth - UDP_BYTES);
	const unsigned first_trigger = mrc_frames_before_sack(qp, mtu);
	unsigned skipped = 0;

	if (first_trigger < count) {
		unsigned period = (qp->settings->sack_bytes - 1) / each + 1;
		unsigned trigger = count - 1 - (count - 1 - first_trigger) % period;

		mrc_responder_pass(qp, trigger, nominal, each);
		mrc_responder_take_plain(qp, qp->responder.expected,
		                         frames[trigger].data + stream->bth, mtu);
		skipped = trigger + 1;
	}
	mrc_responder_pass(qp, count - skipped, nominal, each);
}

/* Returns how many it took. */
static unsigned take_in_any_order(struct mrc_qp *qp, const struct stream *stream,
                                  const struct frame *frames, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		const uint8_t *bth = frames[i].data + stream->bth;
		uint64_t psn = psn_unwrap(load_be32(bth + 8), qp->responder.expected);

		if (!mrc_only_takes_its_place(qp, psn))
			return i;
		mrc_responder_take_plain(qp, psn, bth, qp->base.headers.mtu);
	}
	return count;
}

VECTOR_CLONES __attribute__((flatten)) struct stream_progress
mrc_stream_receive(struct qp *base, const struct stream *stream, const struct frame *frames,
                   unsigned count, time_ps sent_until)
{
	struct mrc_qp *qp = mrc_qp(base);
	unsigned quiet = mrc_replies_ready(&qp->responder)
	                         ? 0
	                         : mrc_frames_before_sack(qp, base->headers.mtu);
	unsigned most = sent_until == TIME_NEVER ? count : MIN(quiet, count);
	bool in_order = false;

	if (base->halted)
		return (struct stream_progress){0};
	while (most < count && frames[most].time <= sent_until)
		most++;

	/* A constant gives each case a loop of its own. */
	unsigned taken = qp->settings->timestamps
	                         ? count_sound(qp, stream, frames, most, true, &in_order)
	                         : count_sound(qp, stream, frames, most, false, &in_order);

	if (taken && in_order && !qp->responder.held)
		take_in_order(qp, stream, frames, taken);
	else
		taken = take_in_any_order(qp, stream, frames, taken);
	base->counters->destination.frames_rx += taken;
	base->counters->destination.bytes_rx +=
		(uint64_t)taken * frame_counted_bytes(stream->length);
	return (struct stream_progress){taken, taken > quiet, taken == most && most < count};
}
