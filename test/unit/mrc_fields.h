/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* An MRC frame of any kind as its fields, and what a switch does to one that it trims. */

#include "roce/mrc/build.h"
#include "roce/mrc/parse.h"

#define TRIMMED_DSCP 47
#define LAST_HOP_DSCP 46

/* The opcode tells which part after the head is in use. */
struct fields {
	struct mrc_head head;
	struct mrc_write write;
	struct mrc_sack sack;
	struct mrc_nack nack;
	struct mrc_probe probe;
	uint32_t aeth;
	time_ps time;
};

/* Of a sound frame. */
static inline struct fields fields_read(const struct frame *frame, const struct roce_packet *roce)
{
	struct packet packet;

	packet_parse(frame, &packet);

	struct fields fields = {.head = mrc_read_head(frame, &packet), .time = frame->time};

	if (mrc_opcode_is_write(roce->opcode))
		fields.write = mrc_read_write(roce);
	else if (roce->opcode == MRC_SACK)
		fields.sack = mrc_read_sack(roce->bth);
	else if (roce->opcode == MRC_NACK)
		fields.nack = mrc_read_nack(roce->bth);
	else if (roce->opcode == MRC_PROBE)
		fields.probe = mrc_read_probe(roce->bth);
	else
		fields.aeth = load_be32(roce->bth + BTH_BYTES);
	return fields;
}

/* An opcode that MRC lacks is given the headers of a WRITE. */
static inline struct frame fields_build(const struct header_template *headers,
                                        const struct fields *fields, uint8_t *buffer)
{
	uint8_t *buffers[] = {buffer};
	struct frame frame = {0};
	struct burst burst = {.buffers = buffers, .frames = &frame, .room = 1};

	if (fields->head.opcode == MRC_SACK)
		mrc_build_sack(headers, &fields->head, &fields->sack, &burst);
	else if (fields->head.opcode == MRC_NACK)
		mrc_build_nack(headers, &fields->head, &fields->nack, &burst);
	else if (fields->head.opcode == MRC_PROBE)
		mrc_build_probe(headers, &fields->head, &fields->probe, &burst);
	else if (fields->head.opcode == MRC_ACKNOWLEDGE)
		mrc_build_ack(headers, &fields->head, fields->aeth, &burst);
	else
		mrc_build_write(headers, &fields->head, &fields->write, &burst);
	return frame;
}

/* Its buffer has room for `bytes`. A frame that is no longer than that only changes its DSCP. */
static inline void trim_frame(struct frame *frame, unsigned bytes, unsigned dscp,
                              bool rewrites_length)
{
	struct packet packet;

	packet_parse(frame, &packet);

	uint8_t *ip = frame->data + packet.l3;

	ip_set_traffic_class(ip, (uint8_t)(dscp << 2 | (packet.traffic_class & ECN_CE)));
	if (frame->length <= bytes)
		return;
	if (frame->stored < bytes)
		frame_fill(frame->data, NULL, frame->stored, bytes);
	frame->length = frame->stored = (uint16_t)bytes;
	if (rewrites_length && packet.ether_type == ETHER_IPV4)
		ipv4_set_word(ip, 2, (uint16_t)(bytes - packet.l3));
	else if (rewrites_length)
		store_be16(ip + 4, (uint16_t)(bytes - packet.l4));
}
