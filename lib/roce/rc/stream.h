/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A short cut for the commonest frames: full Middle frames in sequence, without AckReq or CE. */

#include "roce/rc/qp.h"

struct stream_progress stream_receive(struct qp *base, const struct stream *stream,
                                      const struct frame *frames, unsigned count,
                                      time_ps sent_until);

/*
 * Take a run of WRITE Middle frames, of which the first is plain and has not been checked. If it
 * takes any, `stream` is begun with them, and otherwise left alone.
 */
unsigned stream_open(struct qp *base, struct stream *stream, const struct frame *frames,
                     unsigned count);
void stream_begin(const struct qp *base, const struct frame *frame, struct stream *stream);
