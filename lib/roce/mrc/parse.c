/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/parse.h"

#define WRITE_BYTES (BTH_BYTES + METH_BYTES + RETH_BYTES)
#define AT(opcode) [(opcode) & ~MRC_OPCODE_MASK]

/* Endpoint operations are datagrams, and so, like those of RC, not for a connected QP. */
static const struct opcode_info opcodes[32] = {
	AT(MRC_WRITE_FIRST) = {OP_WRITE | OP_FIRST, WRITE_BYTES},
	AT(MRC_WRITE_MIDDLE) = {OP_WRITE, WRITE_BYTES},
	AT(MRC_WRITE_LAST) = {OP_WRITE | OP_LAST, WRITE_BYTES},
	AT(MRC_WRITE_LAST_IMMEDIATE) = {OP_WRITE | OP_LAST | OP_IMMEDIATE,
                                        WRITE_BYTES + IMMEDIATE_BYTES},
	AT(MRC_WRITE_ONLY) = {OP_WRITE | OP_ONLY, WRITE_BYTES},
	AT(MRC_WRITE_ONLY_IMMEDIATE) = {OP_WRITE | OP_ONLY | OP_IMMEDIATE,
                                        WRITE_BYTES + IMMEDIATE_BYTES},
	AT(MRC_ACKNOWLEDGE) = {OP_AETH, BTH_BYTES + AETH_BYTES},
	AT(MRC_ENDPOINT_REQUEST) = {OP_DETH, BTH_BYTES + ERTH_BYTES},
	AT(MRC_ENDPOINT_RESPONSE) = {OP_DETH, BTH_BYTES + EETH_BYTES},
	AT(MRC_SACK) = {OP_RELIABILITY, BTH_BYTES + SETH_BYTES},
	AT(MRC_NACK) = {OP_RELIABILITY, BTH_BYTES + NETH_BYTES},
	AT(MRC_PROBE) = {OP_RELIABILITY, BTH_BYTES + PETH_BYTES},
};

static inline unsigned tseth_bytes(const uint8_t *bth)
{
	return bth[8] & BTH_HAS_TSETH ? TSETH_BYTES : 0;
}

enum roce_verdict mrc_parse(const struct frame *frame, const struct packet *packet,
                            bool read_payload, const struct payload *payload,
                            struct roce_packet *out)
{
	const uint8_t *bth = frame->data + packet->l4 + UDP_BYTES;
	unsigned udp_bytes = packet->end - packet->l4;

	/* A NACK's UDP length may be that of the frame that was trimmed (7.5.5.6). */
	if (G_UNLIKELY(!roce_has_bth(frame, packet) ||
	               (bth[0] & MRC_OPCODE_MASK) != MRC_OPCODE_BITS || bth[1] & BTH_VERSION_MASK ||
	               (mrc_read_udp_bytes(bth) != udp_bytes && bth[0] != MRC_NACK)))
		return ROCE_MALFORMED;

	struct opcode_info info = opcodes[bth[0] & ~MRC_OPCODE_MASK];
	unsigned pad = bth[1] >> 4 & 3;

	if (info.flags & OP_WRITE) {
		info.header_bytes += tseth_bytes(bth);
	} else if (!info.flags) {
		info = (struct opcode_info){OP_UNSUPPORTED, BTH_BYTES};
	} else {
		/* Control frames have a P_Key of the operator's choice, and no pad (Table 7-11). */
		pad = 0;
		if (udp_bytes != (unsigned)UDP_BYTES + info.header_bytes + ICRC_BYTES)
			return ROCE_MALFORMED;
	}
	if (info.flags & OP_REQUEST && !bth_has_default_pkey(bth))
		return ROCE_MALFORMED;
	return roce_parse_body(frame, packet, info, pad, read_payload, payload, out);
}

/* The IPv4 checksum is not looked at, as some switches leave it as it was. */
bool mrc_trimmed_is_sound(const struct frame *frame, const struct packet *packet)
{
	const uint8_t *bth = frame->data + packet->l4 + UDP_BYTES;
	unsigned udp_bytes = mrc_read_udp_bytes(bth);

	return packet->end >= packet->l4 + UDP_BYTES + BTH_BYTES && !(bth[1] & BTH_VERSION_MASK) &&
	       bth_has_default_pkey(bth) && udp_bytes % 4 == 0 &&
	       udp_bytes >= UDP_BYTES + WRITE_BYTES + ICRC_BYTES &&
	       udp_bytes >= (unsigned)(packet->end - packet->l4);
}

struct mrc_head mrc_read_head(const struct frame *frame, const struct packet *packet)
{
	const uint8_t *udp = frame->data + packet->l4, *bth = udp + UDP_BYTES;
	bool has_label = packet->ether_type == ETHER_IPV6;

	return (struct mrc_head){
		.entropy = {load_be16(udp),
	                    has_label ? load_be16(frame->data + packet->l3 + 2) : 0},
		.psn = load_be32(bth + 8) & PSN_MASK,
		.pkey = load_be16(bth + 2),
		.traffic_class = packet->traffic_class,
		.opcode = bth[0],
		.flags = bth[8] & (BTH_ASKS_ACK | BTH_RETRANSMITTED | BTH_HAS_TSETH),
	};
}

uint16_t mrc_read_timestamp(const struct frame *frame, const struct packet *packet)
{
	unsigned bth = packet->l4 + UDP_BYTES, tseth = bth + BTH_BYTES + METH_BYTES;

	if (!tseth_bytes(frame->data + bth) ||
	    tseth + TSETH_BYTES > MIN(packet->end, frame->stored))
		return 0;
	return load_be16(frame->data + tseth);
}

struct mrc_write mrc_read_write(const struct roce_packet *packet)
{
	const uint8_t *meth = packet->bth + BTH_BYTES;
	const uint8_t *reth = meth + METH_BYTES + tseth_bytes(packet->bth);

	return (struct mrc_write){
		.address = load_be64(reth),
		.key = load_be32(reth + 8),
		.message_bytes = load_be32(reth + 12),
		.immediate = packet->flags & OP_IMMEDIATE ? load_be32(reth + RETH_BYTES) : 0,
		.payload_bytes = packet->payload_bytes,
		.receive_msn = load_be16(meth),
		.msn = load_be16(meth + 2),
		.timestamp = tseth_bytes(packet->bth) ? load_be16(meth + METH_BYTES) : 0,
	};
}

static struct mrc_echo read_echo(const uint8_t *header, unsigned timestamp_at)
{
	return (struct mrc_echo){load_be32(header + 4), load_be16(header + 8),
	                         load_be16(header + 10), load_be16(header + timestamp_at)};
}

struct mrc_sack mrc_read_sack(const uint8_t *bth)
{
	const uint8_t *seth = bth + BTH_BYTES;

	return (struct mrc_sack){
		.echo = read_echo(seth, 28),
		.bitmap = load_be64(seth + 20),
		.cumulative_psn = load_be32(seth + 12) & PSN_MASK,
		.received_units = load_be32(seth + 32) & RECEIVED_UNITS_MASK,
		.trigger_offset = (int16_t)load_be16(seth + 2),
		.bitmap_offset = (int16_t)load_be16(seth + 18),
		.out_of_order = load_be16(seth + 30) & 0x7fff,
		.advice = seth[1] >> 5 & 3,
		.cc_type = seth[16] >> 4,
		.window_penalty = seth[32] & 0x7f,
		.restores_window = seth[32] >> 7,
		.answers_probe = seth[1] >> 1 & 1,
	};
}

struct mrc_nack mrc_read_nack(const uint8_t *bth)
{
	const uint8_t *neth = bth + BTH_BYTES;
	bool is_trim = neth[2] == NACK_TRIMMED || neth[2] == NACK_TRIMMED_LAST_HOP;

	return (struct mrc_nack){.echo = read_echo(neth, 18),
	                         .psn = load_be32(neth + 12) & PSN_MASK,
	                         .trimmed_udp_bytes = is_trim ? mrc_read_udp_bytes(bth) : 0,
	                         .reason = neth[2]};
}

struct mrc_probe mrc_read_probe(const uint8_t *bth)
{
	const uint8_t *peth = bth + BTH_BYTES;

	return (struct mrc_probe){load_be16(peth + 4), load_be16(peth + 8), load_be16(peth + 10),
	                          load_be16(peth + 12)};
}
