/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How much the requester may READ, and when. Nothing acknowledges READ responses, so congestion
 * control that needs ACKs cannot run where they are sent. It runs here instead: a message is asked
 * for in pieces, and their responses are its ACKs.
 */

#include "roce/rc/qp.h"

/* Of the request at `next`: whether it may go, and one past its last PSN. */
bool reader_can_request(const struct rc_qp *qp);
uint64_t reader_request_end(const struct rc_qp *qp);

void reader_note_request(struct rc_qp *qp, uint64_t end, uint32_t bytes, time_ps now);

/* Every response before `psn` has come. */
void reader_complete(struct rc_qp *qp, uint64_t psn);
