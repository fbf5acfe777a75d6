/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A short cut for the full Middle frames that make up most of what a responder gets. */

#include "roce/mrc/qp.h"

void mrc_stream_begin(const struct qp *base, const struct frame *frame, struct stream *stream);

struct stream_progress mrc_stream_receive(struct qp *base, const struct stream *stream,
                                          const struct frame *frames, unsigned count,
                                          time_ps sent_until);
