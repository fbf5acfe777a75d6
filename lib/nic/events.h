/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a port tells and asks the owner of its QPs. */

#include "metrics/record.h"

enum qp_absence {
	QP_UNKNOWN, /* drop the frame as unknown_qp */
	QP_ENDED,   /* drop it as qp_ended */
	QP_OPENED,  /* the owner has just opened the QP: look again */
};

/* All may open and end QPs. */
struct nic_events {
	/* Once in a QP's life. It stays open, and halted, until it is ended. */
	void (*qp_failed)(struct nic_events *events, uint32_t index, enum qp_failure reason,
	                  time_ps now);
	/*
	 * Optional. A sound frame for `nic` names a number that none of its open QPs has.
	 * `qp_number` is as on the wire, with a renewing QP's generation.
	 */
	enum qp_absence (*qp_missing)(struct nic_events *events, uint32_t nic, uint32_t qp_number,
	                              time_ps now);
	/* Optional. The port is about to give up on a next hop for the first time. */
	void (*next_hop_fails)(struct nic_events *events, time_ps now);
};

struct nic_qp;

/* For fast-forward, which must know when a port's senders change. It may not call the port. */
struct nic_watcher {
	/* `qp` has been given a work of so many frames. With a NULL `qp`, a pause has ended. */
	void (*sender_woke)(struct nic_watcher *watcher, struct nic_qp *qp, uint64_t frames,
	                    time_ps now);
};
