/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The headers of one QP, from which its frames are copied. */

#include "roce/icrc.h"
#include "roce/opcode.h"
#include "roce/settings.h"

#define HEADER_TEMPLATE_BYTES 80 /* Ethernet, VLAN, IPv6, UDP and BTH take 78 */

/* Frames being sent back to back. */
struct burst {
	uint8_t *const *buffers;
	struct frame *frames;
	unsigned count;
	unsigned room; /* count may grow to this */
	time_ps at;    /* when the next frame's first bit leaves */
	time_ps until; /* no frame starts at or after this */
	byte_time line;
	uint64_t bytes; /* as counters count them */
	uint8_t priority;
	/* On the wall clock, when the frames really go to the device; else 0. */
	time_ps handed_over;
};

static inline bool burst_has_room(const struct burst *burst)
{
	return burst->count < burst->room && burst->at < burst->until;
}

/* The next frame, with its buffer. Fill it, then call burst_commit(). */
static inline struct frame *burst_frame(struct burst *burst)
{
	struct frame *frame = &burst->frames[burst->count];

	frame->data = burst->buffers[burst->count];
	return frame;
}

static inline void burst_commit(struct burst *burst)
{
	struct frame *frame = &burst->frames[burst->count++];

	burst->at += time_for_bytes(burst->line, frame_wire_bytes(frame->length));
	burst->bytes += frame_counted_bytes(frame->length);
	frame->time = burst->at;
	frame->priority = burst->priority;
}

/* A full WRITE Middle frame with PSN 0. */
struct header_template {
	uint8_t bytes[HEADER_TEMPLATE_BYTES];
	const struct icrc_psn_table *psn_table;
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
                          const struct ip_addr *source, const struct qp_settings *settings);

void header_template_set_peer(struct header_template *headers, uint32_t qp_number,
                              uint16_t udp_source_port);

/* Add one frame of any kind. */
void header_template_emit(const struct header_template *headers, const struct segment *segment,
                          struct burst *burst);

/* Add up to `most` full frames without extension headers or AckReq, and return how many. */
unsigned header_template_emit_middles(struct header_template *headers, uint8_t opcode, uint32_t psn,
                                      unsigned most, struct burst *burst);
