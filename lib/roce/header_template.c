/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/header_template.h"

#include "base/compiler.h"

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
		(struct header_template){.psn_table = icrc_psn_table(settings->mtu),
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

/* Headers that end within one cache line dirty only that line. */
static inline void copy_headers(uint8_t *out, const struct header_template *headers)
{
	memcpy(out, headers->bytes, CACHE_LINE);
	if (headers->bth + BTH_BYTES > CACHE_LINE)
		memcpy(out + CACHE_LINE, headers->bytes + CACHE_LINE,
		       HEADER_TEMPLATE_BYTES - CACHE_LINE);
}

static void write_ip(uint8_t *ip, const uint8_t *original, uint8_t traffic_class,
                     unsigned udp_bytes)
{
	if (original[0] >> 4 == 6) {
		store_be16(ip, (uint16_t)(0x6000 | traffic_class << 4));
		store_be16(ip + 4, (uint16_t)udp_bytes);
		return;
	}

	uint32_t word = 0x45000000U | (uint32_t)traffic_class << 16 | (IPV4_BYTES + udp_bytes);
	uint32_t old = ~load_be32(original);
	uint32_t sum = (uint16_t)~load_be16(original + 10) + (old >> 16) + (old & 0xffff) +
	               (word >> 16) + (word & 0xffff);

	store_be32(ip, word);
	store_be16(ip + 10, internet_checksum(ip, 0, sum));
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
	uint8_t *ip = frame->data + headers->l3, *bth = frame->data + headers->bth;

	copy_headers(frame->data, headers);
	write_ip(ip, headers->bytes + headers->l3, segment->traffic_class, udp_bytes);
	store_be16(bth - 4, (uint16_t)udp_bytes);
	store_be16(bth, (uint16_t)(segment->opcode << 8 | BTH_MIGRATED | pad << 4));
	store_be32(bth + 8, segment->psn_word);
	write_extensions(bth + BTH_BYTES, info.flags, segment);
	if (info.flags & OP_CNP) {
		bth[1] = 0;
		bth[4] = BTH_BECN;
		memset(bth + BTH_BYTES, 0, CNP_RESERVED_BYTES);
	}
	frame->trailer = icrc_of_headers(ip, stored - headers->l3, body) ^
	                 payload_icrc_term(headers->payload, stored, body);
	frame->stored = (uint16_t)stored;
	frame->length = (uint16_t)(stored + body + ICRC_BYTES);
	if (frame->length < MIN_FRAME_BYTES)
		pad_short_frame(frame);
	burst_commit(burst);
}

VECTOR_CLONES unsigned header_template_emit_middles(struct header_template *headers, uint8_t opcode,
                                                    uint32_t psn, unsigned most,
                                                    struct burst *burst)
{
	if (headers->bytes[headers->bth] != opcode) {
		headers->bytes[headers->bth] = opcode;
		refresh_icrc(headers);
	}

	/* Local copies, which the compiler need not reload after each store to a buffer. */
	const struct header_template local = *headers;
	const unsigned stored = local.bth + BTH_BYTES, length = stored + local.mtu + ICRC_BYTES;
	const time_ps each = time_for_bytes(burst->line, frame_wire_bytes(length));
	const time_ps until = burst->until;
	const uint8_t priority = burst->priority;
	uint8_t *const *buffers = burst->buffers + burst->count;
	struct frame *frames = burst->frames + burst->count;
	time_ps at = burst->at;
	unsigned count = 0;

	/* Only the PSN's low byte changes within a run. */
	psn &= PSN_MASK;
	most = MIN(MIN(most, burst->room - burst->count), 256 - (psn & 0xff));

	const uint32_t icrc = local.middle_icrc ^ icrc_psn_term(local.psn_table, psn & ~0xffU);
	const uint32_t *low_terms = &local.psn_table->by_byte[0][psn & 0xff];

	for (; count < most && at < until; count++) {
		uint8_t *data = buffers[count];

		at += each;
		copy_headers(data, &local);
		store_be32(data + stored - 4, psn + count);
		frames[count] = (struct frame){.data = data,
		                               .time = at,
		                               .trailer = icrc ^ low_terms[count],
		                               .length = (uint16_t)length,
		                               .stored = (uint16_t)stored,
		                               .priority = priority};
	}
	burst->at = at;
	burst->count += count;
	burst->bytes += (uint64_t)count * frame_counted_bytes(length);
	return count;
}
