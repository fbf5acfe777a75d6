/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How far virtual time has fallen behind the wall clock since the flows started. A script that
 * sleeps and then reads counters cannot tell otherwise.
 */

#include "session/session.h"

/* All zeros at first. */
struct lag {
	int64_t sampled_us; /* wall time */
	time_ps sampled_at; /* virtual time */
	bool flows_ran;     /* at that sample */
	bool is_unreported; /* flows have run since the last lag_take_warning() */
	double wall_s, virtual_s;
	double logged_s;
};

/* Between polls. It logs a lag when it first matters, and whenever it has doubled. */
void lag_tick(struct lag *lag, struct session *session);

/* After a request that may have started or stopped flows. NULL, or text that the caller frees. */
char *lag_take_warning(struct lag *lag, struct session *session);
