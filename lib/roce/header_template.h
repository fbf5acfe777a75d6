/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The headers of one QP, from which its frames are copied. */

#include "roce/burst.h"
#include "roce/icrc.h"
#include "roce/opcode.h"
#include "roce/settings.h"

#define HEADER_TEMPLATE_BYTES 80 /* Ethernet, VLAN, IPv6, UDP and BTH take 78 */

/* A full WRITE Middle frame with PSN 0. */
struct header_template {
	uint8_t bytes[HEADER_TEMPLATE_BYTES];
	const struct icrc_psn_table *psn_table;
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
