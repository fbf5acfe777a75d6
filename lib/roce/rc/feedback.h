/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What a QP does besides, if its congestion control takes feedback (wire/feedback.h). The trailer
 * is added to frames once they are built and read before the roles see them, so other QPs pay
 * nothing.
 */

#include "roce/rc/qp.h"
#include "wire/feedback.h"

struct feedback {
	/* At the receiver of data. */
	uint8_t echo[FEEDBACK_MAX_BYTES]; /* the latest trailer, once one has come */
	uint32_t receiver_word;
	/* It wraps. ACKs carry the total, so one that is lost hides none. */
	uint16_t marks_received;
	bool has_lost_total; /* as the QP has opened again, so its ACKs have no trailer */

	/* Where the algorithm runs. */
	uint16_t marks_echoed;   /* that total, as of the last on_ack */
	uint32_t response_marks; /* on READ responses, since the last on_ack */
	const uint8_t *arrived;  /* the trailer of the frame that is being received, or NULL */
};

struct feedback_qp {
	struct rc_qp rc;
	struct feedback feedback;
};

void feedback_init(struct rc_qp *qp, const struct qp_settings *settings);

/* Give the burst's last frame, which began at `start`, a trailer if it is to have one. */
void feedback_add_to_data(struct rc_qp *qp, struct burst *burst, time_ps start);
void feedback_add_to_ack(struct rc_qp *qp, struct burst *burst, time_ps start);

/* Before a role takes the packet. `trailer` is sound or NULL. True if on_receive wants a CNP. */
bool feedback_take(struct rc_qp *qp, const struct roce_packet *packet, const uint8_t *trailer);

/* As pacer_on_ack(), with what the frame that is being received adds to `ack`. */
void feedback_report_ack(struct rc_qp *qp, time_ps now, struct rocemu_cc_ack *ack);
