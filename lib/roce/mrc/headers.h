/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The headers of Multipath Reliable Connection (OCP MRC 1.0, sections 6.2.2 and 7.5.5). */

#include "roce/opcode.h"
#include "wire/packet.h"

#define METH_BYTES 4
#define TSETH_BYTES 4
#define SETH_BYTES 36 /* with the CC state that follows it */
#define NETH_BYTES 20
#define PETH_BYTES 16
#define ERTH_BYTES 16
#define EETH_BYTES 36

#define SACK_BITMAP_PSNS 64
#define RECEIVED_UNIT_BYTES 256
#define RECEIVED_UNITS_MASK 0xffffffU
#define NOMINAL_HEADER_BYTES 40 /* a frame counts as its UDP length and these */
#define TIMESTAMP_UNIT (128 * PS_PER_NS)

/* Byte 8 of the BTH. */
enum bth_flag {
	BTH_HAS_TSETH = 0x10,
	BTH_RETRANSMITTED = 0x20,
	BTH_ASKS_ACK = 0x80,
};

/* Up to the ACK, an opcode is RC's with these bits. */
#define MRC_OPCODE_BITS 0xc0
#define MRC_OPCODE_MASK 0xe0

enum mrc_opcode {
	MRC_WRITE_FIRST = 0xc6,
	MRC_WRITE_MIDDLE = 0xc7,
	MRC_WRITE_LAST = 0xc8,
	MRC_WRITE_LAST_IMMEDIATE = 0xc9,
	MRC_WRITE_ONLY = 0xca,
	MRC_WRITE_ONLY_IMMEDIATE = 0xcb,
	MRC_ACKNOWLEDGE = 0xd1,
	MRC_ENDPOINT_REQUEST = 0xd8,
	MRC_ENDPOINT_RESPONSE = 0xd9,
	MRC_SACK = 0xdc,
	MRC_NACK = 0xdd,
	MRC_PROBE = 0xde,
};

static inline bool mrc_opcode_is_write(uint8_t opcode)
{
	return opcode >= MRC_WRITE_FIRST && opcode <= MRC_WRITE_ONLY_IMMEDIATE;
}

static inline bool mrc_opcode_has_immediate(uint8_t opcode)
{
	return opcode == MRC_WRITE_LAST_IMMEDIATE || opcode == MRC_WRITE_ONLY_IMMEDIATE;
}

/* The SACK's `m` field: what to do with the EV that it echoes. */
enum sack_advice {
	SACK_PATH_GOOD,
	SACK_SKIP_ONCE, /* the frame was marked CE */
	SACK_SKIP_ALWAYS,
	SACK_ADVICE_RESERVED,
};

enum nack_reason {
	NACK_TRIMMED = 0x01,
	NACK_TRIMMED_LAST_HOP = 0x02,
	NACK_NO_BITMAP = 0x06,
	NACK_NO_PACKET_BUFFER = 0x07,
	NACK_NO_RESOURCE = 0x0a,
	NACK_BEYOND_RANGE = 0x0b,
	NACK_UNEXPECTED_EVENT = 0x19,
};

/* The fields of a frame that switches hash to pick its path. IPv4 has no flow label. */
struct entropy {
	uint16_t source_port, flow_label;
};

/* Of a QP's EV. Ports wrap within their quarter of the range, so ephemeral ones stay so. */
static inline struct entropy ev_entropy(uint16_t first_port, unsigned ev)
{
	uint16_t port =
		(uint16_t)((first_port & EPHEMERAL_PORTS) | ((first_port + ev) & ~EPHEMERAL_PORTS));

	/* A label that equalled the port would cancel it in a hash that XORs its fields. */
	return (struct entropy){port, (uint16_t)(port * 40503U)};
}

/* What every frame has of its own, up to the end of the BTH. */
struct mrc_head {
	struct entropy entropy;
	uint32_t psn;
	uint16_t pkey;
	uint8_t traffic_class;
	uint8_t opcode;
	uint8_t flags; /* enum bth_flag */
};

/* The METH, TSETH, RETH and ImmDt. */
struct mrc_write {
	uint64_t address; /* of this frame's payload */
	uint32_t key;
	uint32_t message_bytes;
	uint32_t immediate;
	uint32_t payload_bytes;
	uint16_t receive_msn, msn;
	uint16_t timestamp;
};

/* What a SACK or a NACK repeats of the frame that drew it. */
struct mrc_echo {
	uint32_t entropy;
	uint16_t source_context, destination_context;
	uint16_t timestamp;
};

struct mrc_sack {
	struct mrc_echo echo;
	uint64_t bitmap; /* bit 0 is the cumulative PSN and `bitmap_offset` */
	uint32_t cumulative_psn;
	uint32_t received_units;
	int16_t trigger_offset; /* from the cumulative PSN; or a probe's identifier */
	int16_t bitmap_offset;
	uint16_t out_of_order;
	uint8_t advice; /* enum sack_advice */
	uint8_t cc_type;
	uint8_t window_penalty;
	bool restores_window;
	bool answers_probe;
};

struct mrc_nack {
	struct mrc_echo echo;
	uint32_t psn;
	uint16_t trimmed_udp_bytes; /* which stands in the NACK's own UDP header; else 0 */
	uint8_t reason;
};

struct mrc_probe {
	uint16_t id;
	uint16_t source_context, destination_context;
	uint16_t timestamp;
};
