/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The input is a script for two ends of a connection: deliver, lose or alter what one owes, let a
 * timer fire, or disconnect. Altered frames get a right ICRC, so that they reach the parser's end.
 */

#include <stdlib.h>

#include "roce/cm/cm.h"

enum step {
	DELIVER,
	ALTER,
	LOSE,
	TIME_OUT,
	DISCONNECT,
	STEP_KINDS,
};

#define STEP_BYTES 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void receive(struct cm_connection *end, const struct frame *frame)
{
	struct packet packet;
	struct cm_message message, answer;

	if (!packet_parse(frame, &packet) || !cm_message_parse(frame, &packet, &message))
		return;
	if (cm_matches(end, &message))
		cm_receive(end, &message);
	else if (cm_answer_stray(&message, &answer))
		require(!cm_answer_stray(&answer, &message));
}

static void deliver(const struct cm_message *message, struct cm_connection *to, unsigned offset,
                    uint8_t flips)
{
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};

	cm_message_write(&frame, &(struct link_header){0}, 0, 0, message);

	unsigned end = frame.length - ICRC_BYTES, bth = end - CM_MAD_BYTES - DETH_BYTES - BTH_BYTES;

	buffer[bth + offset % (end - bth)] ^= flips;

	uint32_t icrc = icrc_of_packet(buffer + ETHERNET_BYTES, end - ETHERNET_BYTES);

	memcpy(buffer + end, &icrc, sizeof(icrc));
	receive(to, &frame);
}

/* An end that waits for an answer always has something that will move it on. */
static void check(const struct cm_connection *end)
{
	bool waits = end->state == CM_REQ_SENT || end->state == CM_REP_SENT ||
	             end->state == CM_DREQ_SENT;

	require(waits ? end->owed != CM_NOTHING || end->timer != TIME_NEVER
	              : end->timer == TIME_NEVER);
	require(end->mtu_code >= 1 && end->mtu_code <= 5 && end->retries <= CM_RETRIES);
}

static void take_step(struct cm_connection *ends, const uint8_t *step)
{
	struct cm_connection *end = &ends[step[0] & 1], *other = &ends[~step[0] & 1];
	enum step kind = (step[0] >> 1) % STEP_KINDS;
	struct cm_message message;

	if (kind == DISCONNECT)
		cm_disconnect(end);
	else if (kind == TIME_OUT && end->timer != TIME_NEVER)
		cm_time_out(end);
	else if (cm_next_message(end, 0, &message) && kind != LOSE)
		deliver(&message, other, load_be16(step + 1), kind == ALTER ? step[3] : 0);
	check(end);
	check(other);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cm_connection ends[2];

	for (uint32_t i = 0; i < 2; i++) {
		ends[i] = (struct cm_connection){.id = i + 1,
		                                 .qp_number = i + 2,
		                                 .mtu_code = 3,
		                                 .state = i ? CM_LISTENING : CM_IDLE,
		                                 .timer = TIME_NEVER,
		                                 .takes_smaller_mtu = size & 1,
		                                 .waits_for_listener = size & 1};
		ip_parse(size & 2 ? "192.0.2.1" : "2001:db8::1", &ends[i].ip);
		ends[i].remote_ip = ends[i].ip;
	}
	cm_connect(&ends[0]);

	/* The same bytes, as a frame that anyone might send. */
	uint16_t length = (uint16_t)MIN(size, UINT16_MAX);

	receive(&ends[1],
	        &(struct frame){.data = (uint8_t *)data, .length = length, .stored = length});
	for (size_t at = 0; at + STEP_BYTES <= size; at += STEP_BYTES)
		take_step(ends, data + at);
	return 0;
}
