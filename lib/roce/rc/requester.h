/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Sending requests. */

#include "roce/rc/qp.h"

void requester_post(struct rc_qp *qp, struct work *work, time_ps now);

/* Cut the last work short, after the messages that have been begun. */
void requester_cut_short(struct rc_qp *qp);

bool requester_can_send(const struct rc_qp *qp);

/* True if only room was lacking for more. */
bool requester_emit(struct rc_qp *qp, struct burst *burst);

/* Make `psn` the next to send. */
void requester_seek(struct rc_qp *qp, uint64_t psn);
