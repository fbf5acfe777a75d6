/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The rare RoCE frames whose payload is their own, and so is stored. */

#include "wire/packet.h"

struct whole_frame {
	struct link_header link;
	struct ip_addr source, destination;
	uint8_t traffic_class;
	uint8_t opcode;
	uint32_t qp_number;
	uint32_t psn_word;
	const uint8_t *body; /* extension headers and payload */
	uint32_t body_bytes;
};

/* Fills frame->data and sets the lengths. */
void whole_frame_write(struct frame *frame, const struct whole_frame *content);
