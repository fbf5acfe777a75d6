/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Lets another thread speak for QP 1 and one more QP of the plan's first NIC: it is handed their
 * frames, and its own are sent. For a few frames only, since each waits up to 100 us.
 */

#include "nic/sender.h"

struct tap;

/* With a `peer`, frames go to the next hop towards it, whatever MAC address they were given. */
struct tap *tap_new(uint32_t qp_number, const struct ip_addr *peer, uint8_t priority);
void tap_free(struct tap *tap);

/* For the plan. It may serve one session after another. */
struct attachment *tap_attachment(struct tap *tap);

/* frame->data holds FRAME_CM_HEAD_BYTES. As on any link, a frame is lost if too many wait. */
void tap_send(struct tap *tap, const struct frame *frame);
bool tap_receive(struct tap *tap, struct frame *frame);
