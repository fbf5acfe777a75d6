/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/build.h"

#define TSETH_IN_128_NS 0x0001 /* the resolution bit is clear, and the type says "a timestamp" */
#define NACK_CC_TIMESTAMP 0x20

/* Write all up to the end of the BTH, and return the place of the `extension_bytes` after it. */
static inline uint8_t *begin(const struct header_template *headers, const struct mrc_head *head,
                             unsigned extension_bytes, unsigned payload_bytes, struct burst *burst)
{
	struct frame *frame = burst_frame(burst);
	unsigned pad = -payload_bytes % 4, stored = headers->bth + BTH_BYTES + extension_bytes;
	unsigned length = stored + payload_bytes + pad + ICRC_BYTES;
	uint8_t *bth = frame->data + headers->bth, *ip = frame->data + headers->l3;

	header_template_copy(headers, head->traffic_class, length - headers->bth + UDP_BYTES,
	                     frame->data);
	if (header_template_is_ipv6(headers))
		store_be16(ip + 2, head->entropy.flow_label);
	store_be16(bth - UDP_BYTES, head->entropy.source_port);
	store_be32(bth, (uint32_t)head->opcode << 24 | pad << 20 | head->pkey);
	store_be32(bth + 8, (uint32_t)head->flags << 24 | (head->psn & PSN_MASK));
	frame->stored = (uint16_t)stored;
	frame->length = (uint16_t)length;
	return bth + BTH_BYTES;
}

static inline void finish(const struct header_template *headers, struct burst *burst)
{
	header_template_seal(headers, &burst->frames[burst->count]);
	burst_commit(burst);
}

void mrc_build_write(const struct header_template *headers, const struct mrc_head *head,
                     const struct mrc_write *write, struct burst *burst)
{
	unsigned tseth = head->flags & BTH_HAS_TSETH ? TSETH_BYTES : 0;
	unsigned immediate = mrc_opcode_has_immediate(head->opcode) ? IMMEDIATE_BYTES : 0;
	uint8_t *meth = begin(headers, head, METH_BYTES + tseth + RETH_BYTES + immediate,
	                      write->payload_bytes, burst);
	uint8_t *reth = meth + METH_BYTES + tseth;

	store_be32(meth, (uint32_t)write->receive_msn << 16 | write->msn);
	if (tseth)
		store_be32(meth + METH_BYTES, (uint32_t)write->timestamp << 16 | TSETH_IN_128_NS);
	store_be64(reth, write->address);
	store_be64(reth + 8, (uint64_t)write->key << 32 | write->message_bytes);
	if (immediate)
		store_be32(reth + RETH_BYTES, write->immediate);
	finish(headers, burst);
}

static unsigned middle_headers_end(const struct header_template *headers, bool has_tseth)
{
	return headers->bth + BTH_BYTES + METH_BYTES + (has_tseth ? TSETH_BYTES : 0) + RETH_BYTES;
}

void mrc_adapt_template(struct header_template *headers, uint8_t data_class, uint16_t udp_port,
                        bool has_tseth)
{
	const unsigned stored = middle_headers_end(headers, has_tseth);
	const unsigned length = stored + headers->mtu + ICRC_BYTES;
	uint8_t bytes[FRAME_HEAD_BYTES] = {0}, *bth = bytes + headers->bth;
	struct frame frame = {
		.data = bytes, .length = (uint16_t)length, .stored = (uint16_t)stored};

	header_template_copy(headers, data_class, length - headers->bth + UDP_BYTES, bytes);
	memset(bth + 8, 0, stored - headers->bth - 8);
	store_be32(bth - UDP_BYTES, udp_port);
	store_be16(bth, MRC_WRITE_MIDDLE << 8);
	bth[8] = has_tseth ? BTH_HAS_TSETH : 0;
	header_template_seal(headers, &frame);
	memcpy(headers->bytes, bytes, headers->bth + BTH_BYTES);
	headers->middle_icrc = frame.trailer;
}

/* Of the source port, the PSN without the flags before it, and the address's low word. */
static inline uint32_t frame_icrc_term(const struct mrc_icrc_terms *terms, uint16_t source_port,
                                       uint32_t psn, uint32_t address_low)
{
	return terms->ports->by_byte[3][source_port >> 8] ^
	       terms->ports->by_byte[2][source_port & 0xff] ^ terms->psn->by_byte[0][psn & 0xff] ^
	       terms->psn->by_byte[1][psn >> 8 & 0xff] ^ terms->psn->by_byte[2][psn >> 16 & 0xff] ^
	       icrc_word_term(terms->address_low, address_low);
}

G_ALWAYS_INLINE static inline void build_middles(const struct header_template *headers,
                                                 const struct mrc_icrc_terms *shared_terms,
                                                 const struct mrc_middles *middles,
                                                 struct burst *burst, bool has_tseth)
{
	/* Local copies, which the compiler need not reload after each store to a buffer. */
	const struct header_template local = *headers;
	const struct mrc_icrc_terms terms = *shared_terms;
	const struct mrc_middles run = *middles;
	const struct burst before = *burst;
	const unsigned stored = middle_headers_end(&local, has_tseth);
	const unsigned length = stored + local.mtu + ICRC_BYTES;
	const time_ps each = time_for_bytes(before.line, frame_wire_bytes(length));
	const uint32_t icrc = local.middle_icrc ^ message_icrc_term(&terms, run.message);

	for (unsigned i = 0; i < run.count; i++) {
		uint8_t *data = before.buffers[before.count + i], *bth = data + local.bth;
		uint32_t psn = (run.psn + i) & PSN_MASK, address = run.address_low + i * local.mtu;
		struct entropy entropy = ev_entropy(run.first_port, run.evs[i]);
		uint32_t trailer =
			icrc ^ frame_icrc_term(&terms, entropy.source_port, psn, address);

		header_template_copy_bytes(data, &local);
		if (header_template_is_ipv6(&local))
			store_be16(data + local.l3 + 2, entropy.flow_label);
		store_be16(bth - UDP_BYTES, entropy.source_port);
		store_be64(bth + 8, (uint64_t)((has_tseth ? BTH_HAS_TSETH << 24 : 0) | psn) << 32 |
		                            run.message.meth);
		if (has_tseth) {
			uint32_t tseth = (uint32_t)mrc_timestamp_at(&before, before.at + i * each)
			                         << 16 |
			                 TSETH_IN_128_NS;

			store_be32(bth + BTH_BYTES + METH_BYTES, tseth);
			trailer ^= icrc_word_term(terms.tseth, tseth);
		}
		store_be64(data + stored - RETH_BYTES,
		           (uint64_t)run.message.address_high << 32 | address);
		store_be64(data + stored - 8,
		           (uint64_t)run.message.key << 32 | run.message.message_bytes);

		struct frame *frame = &before.frames[before.count + i];

		frame->data = data;
		frame->time = before.at + (i + 1) * each;
		frame->trailer = trailer;
		frame->length = (uint16_t)length;
		frame->stored = (uint16_t)stored;
		frame->priority = before.priority;
	}
	burst->at += run.count * each;
	burst->count += run.count;
	burst->bytes += (uint64_t)run.count * frame_counted_bytes(length);
}

VECTOR_CLONES void mrc_build_middles(const struct header_template *headers,
                                     const struct mrc_icrc_terms *terms,
                                     const struct mrc_middles *middles, struct burst *burst)
{
	/* A constant gives each case a loop of its own. */
	if (middles->has_tseth)
		build_middles(headers, terms, middles, burst, true);
	else
		build_middles(headers, terms, middles, burst, false);
}

static void write_echo(uint8_t *header, const struct mrc_echo *echo)
{
	store_be32(header + 4, echo->entropy);
	store_be32(header + 8, (uint32_t)echo->source_context << 16 | echo->destination_context);
}

void mrc_build_sack(const struct header_template *headers, const struct mrc_head *head,
                    const struct mrc_sack *sack, struct burst *burst)
{
	uint8_t *seth = begin(headers, head, SETH_BYTES, 0, burst);

	store_be32(seth, (uint32_t)sack->advice << 21 | (uint32_t)sack->answers_probe << 17 |
	                         (uint16_t)sack->trigger_offset);
	write_echo(seth, &sack->echo);
	store_be32(seth + 12, sack->cumulative_psn & PSN_MASK);
	store_be32(seth + 16, (uint32_t)sack->cc_type << 28 | (uint16_t)sack->bitmap_offset);
	store_be64(seth + 20, sack->bitmap);
	store_be32(seth + 28, (uint32_t)sack->echo.timestamp << 16 | sack->out_of_order);
	store_be32(seth + 32, (uint32_t)sack->restores_window << 31 |
	                              (uint32_t)sack->window_penalty << 24 |
	                              (sack->received_units & RECEIVED_UNITS_MASK));
	finish(headers, burst);
}

void mrc_build_nack(const struct header_template *headers, const struct mrc_head *head,
                    const struct mrc_nack *nack, struct burst *burst)
{
	uint8_t *neth = begin(headers, head, NETH_BYTES, 0, burst);

	if (nack->trimmed_udp_bytes)
		store_be16(neth - BTH_BYTES - UDP_BYTES + 4, nack->trimmed_udp_bytes);
	store_be32(neth, (uint32_t)nack->reason << 8);
	write_echo(neth, &nack->echo);
	store_be32(neth + 12, nack->psn & PSN_MASK);
	store_be32(neth + 16, NACK_CC_TIMESTAMP << 24 | nack->echo.timestamp);
	finish(headers, burst);
}

void mrc_build_probe(const struct header_template *headers, const struct mrc_head *head,
                     const struct mrc_probe *probe, struct burst *burst)
{
	uint8_t *peth = begin(headers, head, PETH_BYTES, 0, burst);

	store_be64(peth, (uint32_t)probe->id << 16);
	store_be32(peth + 8, (uint32_t)probe->source_context << 16 | probe->destination_context);
	store_be32(peth + 12, (uint32_t)probe->timestamp << 16 | TSETH_IN_128_NS);
	finish(headers, burst);
}

void mrc_build_ack(const struct header_template *headers, const struct mrc_head *head,
                   uint32_t aeth, struct burst *burst)
{
	store_be32(begin(headers, head, AETH_BYTES, 0, burst), aeth);
	finish(headers, burst);
}
