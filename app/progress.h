/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the user sees and can do during a run: warnings, a progress bar, Ctrl-C and SIGUSR1. */

#include "report/output.h"
#include "session/session.h"

struct progress {
	const struct output_choice *output;
	gint64 began_us, drawn_us;
	guint warnings_shown;
	bool is_terminal, is_drawn;
};

/* SIGINT and SIGTERM. */
void catch_stop_signals(void);
bool stop_was_asked(void);

void progress_begin(struct progress *progress, const struct output_choice *output);

/* Those that have not been shown yet. */
void progress_show_warnings(struct progress *progress, struct session *session);

/* The `tick` of session_run(). */
bool progress_tick(struct session *session, void *progress);

void progress_end(struct progress *progress, struct session *session);
