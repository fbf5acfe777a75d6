/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* An arrival: parsed, counted, and handed to the responder or the completer. */

#include "roce/qp.h"

enum reception rc_take_packet(struct qp *base, const struct roce_packet *packet,
                              bool ahead_of_time);

/* As the transport's `receive`, for a frame for which frame_is_plain_roce() holds. */
enum reception rc_receive_plain(struct qp *base, const struct frame *frame, bool ahead_of_time);
