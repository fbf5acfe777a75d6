/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* IEEE 802.1Qbb priority pause and 802.3x global pause. */

#include "wire/packet.h"

#define PAUSE_DESTINATION ((struct mac_addr){{0x01, 0x80, 0xc2, 0, 0, 0x01}})
#define PAUSE_OPCODE_GLOBAL 0x0001
#define PAUSE_OPCODE_PRIORITY 0x0101
#define PAUSE_QUANTUM_BYTES 64
#define PAUSE_MAX_QUANTA 0xffff

struct pause {
	bool global;        /* 802.3x: parsed as every priority, written from quanta[0] */
	uint8_t priorities; /* a bit for each entry of quanta that applies */
	uint16_t quanta[PRIORITIES];
};

bool pause_parse(const struct frame *frame, const struct packet *packet, struct pause *pause);

/* Fills frame->data and sets the lengths. */
void pause_write(struct frame *frame, const struct mac_addr *source, const struct pause *pause);
