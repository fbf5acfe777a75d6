/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/whole_frame.h"

#include "roce/icrc.h"
#include "roce/opcode.h"

void whole_frame_write(struct frame *frame, const struct whole_frame *content)
{
	unsigned pad = -content->body_bytes % 4, body_bytes = content->body_bytes + pad;
	struct ip_header ip = {
		.source = content->source,
		.destination = content->destination,
		.protocol = PROTOCOL_UDP,
		.traffic_class = content->traffic_class,
		.hop_limit = DEFAULT_HOP_LIMIT,
		.payload_bytes = (uint16_t)(UDP_BYTES + BTH_BYTES + body_bytes + ICRC_BYTES),
	};
	unsigned l3 = ETHERNET_BYTES + (content->link.vlan.tpid ? VLAN_BYTES : 0);
	unsigned l4 = ip_packet_write(frame->data, &content->link, &ip);
	unsigned length = l4 + ip.payload_bytes;
	uint8_t *udp = frame->data + l4, *bth = udp + UDP_BYTES;

	memset(udp, 0, ip.payload_bytes);
	store_be16(udp, (uint16_t)(EPHEMERAL_PORTS | content->qp_number));
	store_be16(udp + 2, ROCE_UDP_PORT);
	store_be16(udp + 4, ip.payload_bytes);
	bth[0] = content->opcode;
	bth[1] = (uint8_t)(BTH_MIGRATED | pad << 4);
	store_be16(bth + 2, DEFAULT_PKEY);
	store_be32(bth + 4, content->qp_number);
	store_be32(bth + 8, content->psn_word);
	memcpy(bth + BTH_BYTES, content->body, content->body_bytes);

	frame->trailer = icrc_of_packet(frame->data + l3, length - ICRC_BYTES - l3);
	memcpy(frame->data + length - ICRC_BYTES, &frame->trailer, ICRC_BYTES);
	frame->length = frame->stored = (uint16_t)length;
}
