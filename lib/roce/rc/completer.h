/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What becomes of requests: ACKs, NAKs, READ responses and time-outs. */

#include "roce/rc/qp.h"

void completer_receive(struct rc_qp *qp, const struct roce_packet *packet);
void completer_time_out(struct rc_qp *qp, time_ps now);

/* Call `done` for the work that is acknowledged. */
void completer_retire(struct rc_qp *qp, time_ps now);

/* Forget all work, and count the messages that failed. */
void completer_halt(struct rc_qp *qp);
