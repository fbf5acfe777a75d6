/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/pause.h"

bool pause_parse(const struct frame *frame, const struct packet *packet, struct pause *pause)
{
	const uint8_t *body = frame->data + packet->l3;

	if (packet->ether_type != ETHER_MAC_CONTROL || frame->stored < packet->l3 + 4)
		return false;
	pause->global = load_be16(body) == PAUSE_OPCODE_GLOBAL;
	if (!pause->global && (load_be16(body) != PAUSE_OPCODE_PRIORITY ||
	                       frame->stored < packet->l3 + 4 + 2 * PRIORITIES))
		return false;
	pause->priorities = pause->global ? UINT8_MAX : body[3];
	for (size_t i = 0; i < PRIORITIES; i++)
		pause->quanta[i] = load_be16(pause->global ? body + 2 : body + 4 + 2 * i);
	return true;
}

void pause_write(struct frame *frame, const struct mac_addr *source, const struct pause *pause)
{
	struct link_header link = {.destination = PAUSE_DESTINATION, .source = *source};

	memset(frame->data, 0, MIN_FRAME_BYTES);

	uint8_t *body = frame->data + ethernet_write(frame->data, &link, ETHER_MAC_CONTROL);

	store_be16(body, pause->global ? PAUSE_OPCODE_GLOBAL : PAUSE_OPCODE_PRIORITY);
	store_be16(body + 2, pause->global ? pause->quanta[0] : pause->priorities);
	for (size_t i = 0; !pause->global && i < PRIORITIES; i++)
		if (pause->priorities >> i & 1)
			store_be16(body + 4 + 2 * i, pause->quanta[i]);
	frame->length = frame->stored = MIN_FRAME_BYTES;
}
