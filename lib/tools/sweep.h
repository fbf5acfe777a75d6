/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One run for every combination of the values of --vary, and one table that compares them. */

#include "report/output.h"
#include "session/session.h"

#define SWEEP_MAX_POINTS 10000

struct sweep {
	char **vary; /* of "PATH=a,b,c"; the last changes fastest */
	json_t *config;
	const struct testbed *testbed;
	struct engine *engine; /* open on that testbed */
	const char *cc;
	struct run_options options; /* `out`, if given, is a directory */
	const struct output_choice *output;
	bool (*tick)(struct session *session, void *argument); /* as for session_run() */
	void *argument;
};

/*
 * Checks every point before it runs the first, and prints the comparison. A point that fails does
 * not end the sweep; one that is stopped does. `state` is the worst of the points' states.
 */
bool sweep_run(const struct sweep *sweep, enum run_state *state, GError **error);
