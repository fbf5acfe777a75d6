/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A short cut for the full Middle frames that make up most of what a responder gets. */

#include "roce/mrc/qp.h"

/* For a sound frame. Whether it is such a one, with the headers that this QP would give it. */
static inline bool mrc_may_begin_stream(const struct mrc_qp *qp, const struct roce_packet *roce)
{
	return roce->opcode == MRC_WRITE_MIDDLE && !(roce->bth[1] >> 4 & 3) &&
	       roce->bth[8] == (qp->settings->timestamps ? BTH_HAS_TSETH : 0) && !roce->congested;
}

void mrc_stream_begin(const struct qp *base, const struct frame *frame, struct stream *stream);

struct stream_progress mrc_stream_receive(struct qp *base, const struct stream *stream,
                                          const struct frame *frames, unsigned count,
                                          time_ps sent_until);
