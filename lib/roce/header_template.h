/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The headers of one QP, from which its frames are copied. */

#include "base/compiler.h"
#include "roce/burst.h"
#include "roce/icrc.h"
#include "roce/opcode.h"
#include "roce/settings.h"

#define HEADER_TEMPLATE_BYTES 80 /* Ethernet, VLAN, IPv6, UDP and BTH take 78 */

/* A full WRITE Middle frame with PSN 0. */
struct header_template {
	uint8_t bytes[HEADER_TEMPLATE_BYTES];
	const struct icrc_word_table *psn_table;
	const struct payload *payload;
	uint32_t middle_icrc; /* of the frame as it stands here */
	uint16_t mtu;
	uint8_t l3;
	uint8_t bth;
};

/* What differs from the template. Extension headers are written if the opcode has them. */
struct segment {
	uint8_t opcode;
	uint8_t traffic_class;
	uint32_t psn_word;
	uint32_t payload_bytes;
	uint32_t aeth;
	uint32_t immediate;
	uint32_t key;
	uint32_t dma_bytes;
	uint64_t address;
};

void header_template_init(struct header_template *headers, const struct link_header *link,
                          const struct ip_addr *source, const struct qp_settings *settings,
                          const struct payload *payload);

void header_template_set_peer(struct header_template *headers, uint32_t qp_number,
                              uint16_t udp_source_port);

/* Add one frame of any kind. */
void header_template_emit(const struct header_template *headers, const struct segment *segment,
                          struct burst *burst);

/* Add up to `most` full frames without extension headers or AckReq, and return how many. */
unsigned header_template_emit_middles(struct header_template *headers, uint8_t opcode, uint32_t psn,
                                      unsigned most, struct burst *burst);

static inline bool header_template_is_ipv6(const struct header_template *headers)
{
	return headers->bth - headers->l3 == IPV6_BYTES + UDP_BYTES;
}

/* Headers that end within one cache line dirty only that line. */
static inline void header_template_copy_bytes(uint8_t *out, const struct header_template *headers)
{
	memcpy(out, headers->bytes, CACHE_LINE);
	if (headers->bth + BTH_BYTES > CACHE_LINE)
		memcpy(out + CACHE_LINE, headers->bytes + CACHE_LINE,
		       HEADER_TEMPLATE_BYTES - CACHE_LINE);
}

static inline void ip_rewrite(uint8_t *ip, const uint8_t *original, uint8_t traffic_class,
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

/* Begin a frame at `out`, with this traffic class and UDP length. */
static inline void header_template_copy(const struct header_template *headers,
                                        uint8_t traffic_class, unsigned udp_bytes, uint8_t *out)
{
	header_template_copy_bytes(out, headers);
	ip_rewrite(out + headers->l3, headers->bytes + headers->l3, traffic_class, udp_bytes);
	store_be16(out + headers->bth - 4, (uint16_t)udp_bytes);
}

/* Give its ICRC to a frame whose headers are all that it stores. */
static inline void header_template_seal(const struct header_template *headers, struct frame *frame)
{
	unsigned body = frame->length - ICRC_BYTES - frame->stored;

	frame->trailer =
		icrc_of_headers(frame->data + headers->l3, frame->stored - headers->l3, body) ^
		payload_icrc_term(headers->payload, frame->stored, body);
}
