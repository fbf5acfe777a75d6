/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The responder's frames. Each tells how things stand as it leaves, not as it became due. */

#include "roce/mrc/qp.h"

/* One of a kind that mrc_replies_ready() names. */
void mrc_reply_emit(struct mrc_qp *qp, enum reply reply, struct burst *burst);
