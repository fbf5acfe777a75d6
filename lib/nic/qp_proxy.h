/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Lets another thread speak for QP 1 and one more QP of the plan's first NIC: it is handed their
 * frames, and its own are sent. For a few frames only, since each waits up to 100 us.
 */

#include "nic/sender.h"

struct qp_proxy;

/* With a `peer`, frames go to the next hop towards it, whatever MAC address they were given. */
struct qp_proxy *qp_proxy_new(uint32_t qp_number, const struct ip_addr *peer, uint8_t priority);
void qp_proxy_free(struct qp_proxy *proxy);

/* For the plan. It may serve one session after another. */
struct attachment *qp_proxy_attachment(struct qp_proxy *proxy);

/* frame->data holds FRAME_CM_HEAD_BYTES. As on any link, a frame is lost if too many wait. */
void qp_proxy_send(struct qp_proxy *proxy, const struct frame *frame);
bool qp_proxy_receive(struct qp_proxy *proxy, struct frame *frame);
