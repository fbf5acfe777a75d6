/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/header_template.h"

#include "roce/header_chunk.h"

static void refresh_icrc(struct header_template *headers)
{
	unsigned stored = headers->bth + BTH_BYTES;

	headers->middle_icrc =
		icrc_of_headers(headers->bytes + headers->l3, stored - headers->l3, headers->mtu) ^
		payload_icrc_term(headers->payload, stored, headers->mtu);
}

void header_template_init(struct header_template *headers, const struct link_header *link,
                          const struct ip_addr *source, const struct qp_settings *settings,
                          const struct payload *payload)
{
	struct ip_header ip = {
		.source = *source,
		.destination = settings->remote_ip,
		.protocol = PROTOCOL_UDP,
		.traffic_class = settings->data_class,
		.hop_limit = DEFAULT_HOP_LIMIT,
		.payload_bytes = (uint16_t)(UDP_BYTES + BTH_BYTES + settings->mtu + ICRC_BYTES),
	};

	*headers =
		(struct header_template){.psn_table = icrc_word_table(settings->mtu),
	                                 .payload = payload,
	                                 .mtu = (uint16_t)settings->mtu,
	                                 .l3 = ETHERNET_BYTES + (link->vlan.tpid ? VLAN_BYTES : 0)};

	unsigned l4 = ip_packet_write(headers->bytes, link, &ip);
	uint8_t *udp = headers->bytes + l4, *bth = udp + UDP_BYTES;

	headers->bth = (uint8_t)(l4 + UDP_BYTES);
	store_be16(udp + 2, ROCE_UDP_PORT);
	store_be16(udp + 4, ip.payload_bytes);
	bth[0] = OPCODE_WRITE_MIDDLE;
	bth[1] = BTH_MIGRATED;
	store_be16(bth + 2, DEFAULT_PKEY);
	frame_fill(headers->bytes, payload_pattern(payload), headers->bth + BTH_BYTES,
	           HEADER_TEMPLATE_BYTES);
	header_template_set_peer(headers, settings->remote.number, settings->udp_source_port);
}

void header_template_set_peer(struct header_template *headers, uint32_t qp_number,
                              uint16_t udp_source_port)
{
	store_be16(headers->bytes + headers->bth - UDP_BYTES, udp_source_port);
	store_be32(headers->bytes + headers->bth + 4, qp_number & QP_NUMBER_MASK);
	refresh_icrc(headers);
}

static void write_extensions(uint8_t *at, uint16_t flags, const struct segment *segment)
{
	if (flags & OP_RETH) {
		store_be64(at, segment->address);
		store_be32(at + 8, segment->key);
		store_be32(at + 12, segment->dma_bytes);
		at += RETH_BYTES;
	}
	if (flags & OP_AETH)
		store_be32(at, segment->aeth);
	if (flags & OP_IMMEDIATE)
		store_be32(at, segment->immediate);
}

/* Ethernet's padding goes after the ICRC, so such a frame is stored whole. */
static void pad_short_frame(struct frame *frame)
{
	memset(frame->data + frame->stored, 0, MIN_FRAME_BYTES - frame->stored);
	memcpy(frame->data + frame->length - ICRC_BYTES, &frame->trailer, ICRC_BYTES);
	frame->length = frame->stored = MIN_FRAME_BYTES;
}

void header_template_emit(const struct header_template *headers, const struct segment *segment,
                          struct burst *burst)
{
	struct frame *frame = burst_frame(burst);
	struct opcode_info info = opcode_info[segment->opcode];
	unsigned pad = -segment->payload_bytes % 4, body = segment->payload_bytes + pad;
	unsigned udp_bytes = UDP_BYTES + info.header_bytes + body + ICRC_BYTES;
	unsigned stored = headers->bth + info.header_bytes;
	uint8_t *bth = frame->data + headers->bth;

	header_template_copy(headers, segment->traffic_class, udp_bytes, frame->data);
	store_be16(bth, (uint16_t)(segment->opcode << 8 | BTH_MIGRATED | pad << 4));
	store_be32(bth + 8, segment->psn_word);
	write_extensions(bth + BTH_BYTES, info.flags, segment);
	if (info.flags & OP_CNP) {
		bth[1] = 0;
		bth[4] = BTH_BECN;
		memset(bth + BTH_BYTES, 0, CNP_RESERVED_BYTES);
	}
	frame->stored = (uint16_t)stored;
	frame->length = (uint16_t)(stored + body + ICRC_BYTES);
	header_template_seal(headers, frame);
	if (frame->length < MIN_FRAME_BYTES)
		pad_short_frame(frame);
	burst_commit(burst);
}

G_ALWAYS_INLINE static inline void build_middles(const struct header_template *headers,
                                                 bool is_long, uint32_t psn, unsigned count,
                                                 time_ps each, struct burst *burst)
{
	const unsigned stored = headers->bth + BTH_BYTES;
	const unsigned length = stored + headers->mtu + ICRC_BYTES;
	const uint8_t priority = burst->priority;
	const uint32_t icrc =
		headers->middle_icrc ^ icrc_word_term(headers->psn_table, psn & ~0xffU);
	const uint32_t *low_terms = &headers->psn_table->by_byte[0][psn & 0xff];
	uint8_t *const *buffers = burst->buffers + burst->count;
	struct frame *frame = burst->frames + burst->count;
	time_ps at = burst->at;
	struct header_chunks chunks;

	header_chunks_load(&chunks, headers->bytes, stored, psn);
	burst->at += count * each;
	burst->count += count;
	burst->bytes += (uint64_t)count * frame_counted_bytes(length);
	for (size_t i = 0; i < count; i++, frame++) {
		uint8_t *data = buffers[i];
		uint32_t trailer = icrc ^ low_terms[i];

		header_chunks_store(&chunks, is_long, data);
		header_chunks_next_psn(&chunks);
		frame->data = data;
		frame->time = at += each;
		frame->trailer = trailer;
		frame->length = (uint16_t)length;
		frame->stored = (uint16_t)stored;
		frame->priority = priority;
	}
}

VECTOR_CLONES unsigned header_template_emit_middles(struct header_template *headers, uint8_t opcode,
                                                    uint32_t psn, unsigned most,
                                                    struct burst *burst)
{
	const unsigned length = headers->bth + BTH_BYTES + headers->mtu + ICRC_BYTES;
	const time_ps each = time_for_bytes(burst->line, frame_wire_bytes(length));
	/* Only the PSN's low byte changes within a run. */
	unsigned count = MIN(MIN(most, burst->room - burst->count), 256 - (psn & 0xff));

	if (G_UNLIKELY(headers->bytes[headers->bth] != opcode)) {
		headers->middle_icrc ^=
			headers->psn_table->by_opcode[headers->bytes[headers->bth] ^ opcode];
		headers->bytes[headers->bth] = opcode;
	}
	if (!count || burst->at >= burst->until)
		return 0;
	if ((count - 1) * each >= burst->until - burst->at)
		count = (unsigned)((burst->until - burst->at - 1) / each + 1);
	if (header_template_is_ipv6(headers))
		build_middles(headers, true, psn & PSN_MASK, count, each, burst);
	else
		build_middles(headers, false, psn & PSN_MASK, count, each, burst);
	return count;
}
