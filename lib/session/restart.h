/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What an earlier start of a flow has left behind: frames on their way, or a failed QP. */

#include "session/session.h"

/* Whether the RoCE flow has been started again, but its counters still count the earlier start. */
bool restart_is_draining(const struct session *session, uint32_t flow);

/* The rest is for the session's own files. */

/* Reset each of these flows' QPs that has failed, together with its peer, where that can be done.
 */
void restart_reset_qps(struct session *session, const uint32_t *flows, uint32_t count);

/* Stop the flows and zero their counters, so that no frame sent until now will count. */
void restart_clear_counters(struct session *session, const uint32_t *flows, uint32_t count);

/* When the last frame of these raw flows has left, by the session's snapshot. */
time_ps restart_last_sent(const struct session *session, const uint32_t *flows, uint32_t count);

/* Clear the counters of the flows that have now drained. Returns whether others have yet to. */
bool restart_check(struct session *session);

void restart_forget(struct session *session);
