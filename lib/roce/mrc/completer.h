/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The requester's receiving. SACKs and NACKs settle frames, and transport ACKs complete work. */

#include "roce/mrc/qp.h"

/*
 * False, and nothing is changed, if the reply cannot be true of what this QP has sent. A halted QP
 * need not know what it has sent, so it only counts the reply.
 */
bool mrc_completer_take_sack(struct mrc_qp *qp, const struct roce_packet *packet);
bool mrc_completer_take_nack(struct mrc_qp *qp, const struct roce_packet *packet);

/* A transport ACK or NAK. */
void mrc_completer_take_aeth(struct mrc_qp *qp, const struct roce_packet *packet);

/* Call `done` for the works that are complete. */
void mrc_completer_retire(struct mrc_qp *qp, time_ps now);

void mrc_completer_halt(struct mrc_qp *qp);
