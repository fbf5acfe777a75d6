/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A work's `done` may end the very QP whose transport calls it, so such a
 * call keeps the slot: qp_enter() comes before it, and qp_leave() after.
 */

#include "nic/arbiter.h"
#include "nic/qp_table.h"

/* For a QP that has ended, and that no call keeps. */
static inline void qp_release(struct nic_port *port, struct nic_qp *qp)
{
	qp_clear(&qp->qp);
	qp_table_give_back(&port->qps, qp, pacer_control_bytes(&port->settings->roce.cc));
}

static inline void qp_enter(struct nic_qp *qp)
{
	qp->calls++;
}

/* Nothing may use the QP after this. */
static inline void qp_leave(struct nic_port *port, struct nic_qp *qp, time_ps now)
{
	qp->calls--;
	if (G_LIKELY(!qp->ended))
		arbiter_update_qp(port, qp, now);
	else if (!qp->calls)
		qp_release(port, qp);
}

/* After a call that ran no callback, and changed nothing that the QP waits for. */
static inline void qp_leave_unchanged(struct nic_qp *qp)
{
	qp->calls--;
}
