/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Taking the peer's requests. */

#include "roce/rc/qp.h"

/* Take a First or Middle frame if it is in sequence, valid and asks for nothing. */
bool responder_take_quietly(struct rc_qp *qp, const struct roce_packet *packet);

/* False if the frame was discarded, as it is beyond the reorder window. */
bool responder_receive(struct rc_qp *qp, const struct roce_packet *packet);

/* A data frame came marked. `is_response`: to a READ of this end. */
void responder_note_congestion(struct rc_qp *qp, bool is_response, time_ps now);

/* Send a CNP, or take it here if it is for READ responses and the algorithm runs at the reader. */
void responder_notify(struct rc_qp *qp, bool is_response, time_ps now);
