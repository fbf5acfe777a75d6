/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the user sees and can do during a run: warnings, a progress bar, Ctrl-C and SIGUSR1. */

#include "tools/run_request.h"

struct progress {
	const struct output_choice *output;
	gint64 began_us, drawn_us;
	guint warnings_shown;
	bool has_bar;
};

/* The signals that stop a run, and SIGUSR1, then wait for the next tick. */
void progress_catch_signals(void);

void progress_begin(struct progress *progress, const struct run_request *request);

/* Those that have not been shown yet. */
void progress_show_warnings(struct progress *progress, struct session *session);

/* The `tick` of session_run(). */
bool progress_tick(struct session *session, void *progress);

void progress_end(struct progress *progress, struct session *session);
