/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the user sees and can do during a run: warnings, a progress bar, Ctrl-C and SIGUSR1. */

#include "engine/session.h"
#include "report/output.h"

struct progress {
	const struct output_choice *output;
	gint64 began_us, drawn_us;
	guint warnings_shown;
	bool is_terminal, is_drawn;
};

void progress_begin(struct progress *progress, struct session *session,
                    const struct output_choice *output);

/* The `tick` of session_run(). */
bool progress_tick(struct session *session, void *progress);

void progress_end(struct progress *progress, struct session *session);
