/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <glib.h>

#include "roce/icrc.h"
#include "roce/opcode.h"
#include "roce/payload.h"
#include "wire/packet.h"

struct roce_packet {
	const uint8_t *bth; /* in the frame; the extension headers follow */
	time_ps time;
	uint32_t qp_number;
	uint32_t psn;
	uint32_t payload_bytes; /* without padding */
	uint32_t frame_bytes;   /* as counters count them */
	uint32_t icrc;
	uint16_t flags; /* enum opcode_flag */
	uint8_t opcode;
	bool ack_request;
	bool congested; /* marked CE */
};

enum roce_verdict {
	ROCE_SOUND,
	ROCE_MALFORMED,
	ROCE_BAD_ICRC,
	ROCE_BAD_FEEDBACK,
};

static inline uint32_t frame_icrc(const struct frame *frame, unsigned ip_end)
{
	uint32_t icrc = frame->trailer;

	if (frame->stored >= ip_end)
		memcpy(&icrc, frame->data + ip_end - ICRC_BYTES, sizeof(icrc));
	return icrc;
}

/* No options, not a fragment, and the checksum is right. */
static inline bool ipv4_header_is_plain(const uint8_t *ip)
{
	uint32_t words[IPV4_BYTES / 4];

	memcpy(words, ip, sizeof(words));
	return ip[0] == 0x45 && !(load_be16(ip + 6) & 0x3fff) &&
	       ((uint64_t)words[0] + words[1] + words[2] + words[3] + words[4]) % 0xffff == 0;
}

#define PLAIN_ROCE_BTH (ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES)

/* The commonest layout: untagged IPv4 without options, a BTH, and nothing after the packet. */
static inline bool frame_is_plain_roce(const struct frame *frame)
{
	const uint8_t *ip = frame->data + ETHERNET_BYTES;

	return frame->stored >= PLAIN_ROCE_BTH + BTH_BYTES && load_be16(ip - 2) == ETHER_IPV4 &&
	       ip[0] == 0x45 && ip[9] == PROTOCOL_UDP &&
	       load_be16(ip + IPV4_BYTES + 2) == ROCE_UDP_PORT &&
	       load_be16(ip + 2) + ETHERNET_BYTES == frame->length;
}

/* As packet_parse(), for such a frame. */
static inline void packet_parse_plain_roce(const struct frame *frame, struct packet *packet)
{
	packet->ether_type = ETHER_IPV4;
	packet->vlan.tpid = packet->vlan.tci = 0;
	packet->l3 = ETHERNET_BYTES;
	packet->l4 = ETHERNET_BYTES + IPV4_BYTES;
	packet->end = frame->length;
	packet->protocol = PROTOCOL_UDP;
	packet->traffic_class = frame->data[ETHERNET_BYTES + 1];
}

/* What every transport asks of a frame for which packet_is_roce() holds. */
static inline bool roce_has_bth(const struct frame *frame, const struct packet *packet)
{
	return frame->stored >= packet->l4 + UDP_BYTES + BTH_BYTES &&
	       (packet->end - packet->l4) % 4 == 0 && packet->end <= ICRC_MAX_PACKET_BYTES &&
	       (packet->ether_type != ETHER_IPV4 || ipv4_header_is_plain(frame->data + packet->l3));
}

static inline bool bth_has_default_pkey(const uint8_t *bth)
{
	return (load_be16(bth + 2) | 0x8000) == DEFAULT_PKEY;
}

/* The rest of a transport's parse, once it knows the opcode: the lengths and the ICRC. */
static inline enum roce_verdict roce_parse_body(const struct frame *frame,
                                                const struct packet *packet,
                                                struct opcode_info info, unsigned pad,
                                                bool read_payload, const struct payload *payload,
                                                struct roce_packet *out)
{
	const uint8_t *ip = frame->data + packet->l3, *bth = frame->data + packet->l4 + UDP_BYTES;
	unsigned headers_end = packet->l4 + UDP_BYTES + info.header_bytes;

	if (G_UNLIKELY(headers_end + pad + ICRC_BYTES > packet->end || headers_end > frame->stored))
		return ROCE_MALFORMED;

	unsigned body = packet->end - ICRC_BYTES - headers_end;

	*out = (struct roce_packet){
		.bth = bth,
		.time = frame->time,
		.qp_number = load_be32(bth + 4) & QP_NUMBER_MASK,
		.psn = load_be32(bth + 8) & PSN_MASK,
		.payload_bytes = body - pad,
		.frame_bytes = frame_counted_bytes(frame->length),
		.icrc = frame_icrc(frame, packet->end),
		.flags = info.flags,
		.opcode = bth[0],
		.ack_request = bth[8] >> 7,
		.congested = (packet->traffic_class & ECN_CE) == ECN_CE,
	};

	bool whole = (read_payload || info.flags & (OP_DETH | OP_UNSUPPORTED)) &&
	             frame->stored >= headers_end + body;
	uint32_t icrc = whole ? icrc_of_packet(ip, headers_end + body - packet->l3)
	                      : icrc_of_headers(ip, headers_end - packet->l3, body) ^
	                                payload_icrc_term(payload, headers_end, body);

	return icrc == out->icrc ? ROCE_SOUND : ROCE_BAD_ICRC;
}

/* The rest of roce_parse(), for a frame that has a BTH with this opcode. */
static inline enum roce_verdict roce_parse_as(uint8_t opcode, const struct frame *frame,
                                              const struct packet *packet, bool read_payload,
                                              const struct payload *payload,
                                              struct roce_packet *out)
{
	const uint8_t *udp = frame->data + packet->l4, *bth = udp + UDP_BYTES;
	struct opcode_info info = opcode_info[opcode];

	if (G_UNLIKELY(load_be16(udp + 4) != packet->end - packet->l4))
		return ROCE_MALFORMED;
	/* IBA 9.6.1: a known opcode, transport version 0, and the default partition. */
	if (G_UNLIKELY(!info.flags || bth[1] & BTH_VERSION_MASK || !bth_has_default_pkey(bth)))
		return ROCE_MALFORMED;

	enum roce_verdict verdict =
		roce_parse_body(frame, packet, info, bth[1] >> 4 & 3, read_payload, payload, out);

	out->opcode = opcode;
	return verdict;
}

/*
 * Check an RC frame for which packet_is_roce() holds. Unless `read_payload`, the ICRC is checked as
 * if the frame carried `payload`, which it does between rocemu's NICs.
 */
static inline enum roce_verdict roce_parse(const struct frame *frame, const struct packet *packet,
                                           bool read_payload, const struct payload *payload,
                                           struct roce_packet *out)
{
	if (G_UNLIKELY(!roce_has_bth(frame, packet)))
		return ROCE_MALFORMED;
	return roce_parse_as(frame->data[packet->l4 + UDP_BYTES], frame, packet, read_payload,
	                     payload, out);
}
