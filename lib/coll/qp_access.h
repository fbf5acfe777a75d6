/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* All that the scheduler asks of QPs, which are numbered as in coll/channel_map.h. */

#include "coll/channel_map.h"

/* No call completes the work before it returns. */
struct qp_access {
	/* Send the messages; done when the last is acknowledged. */
	void (*post)(struct qp_access *access, uint32_t qp, struct work *work, time_ps now);
	/*
	 * Wait for the next work_messages() messages from the peer, which may have come already:
	 * then it returns true, and `done` is not called.
	 */
	bool (*expect)(struct qp_access *access, uint32_t qp, struct work *work, time_ps now);
	/* The payload bytes of a full frame. It is asked only of a QP that has sent. */
	uint32_t (*mtu)(struct qp_access *access, uint32_t qp);
	/* Optional: the member has no more work for its QPs. */
	void (*release)(struct qp_access *access, const struct membership *membership, time_ps now);
};
