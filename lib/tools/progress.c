/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/log.h"
#include "base/status_lines.h"
#include "base/stop_signal.h"

#define DRAW_INTERVAL_US 250000
#define BAR_WIDTH 30

static atomic_bool protocols_asked;

static void on_signal(int number G_GNUC_UNUSED)
{
	atomic_store(&protocols_asked, true);
}

void progress_show_warnings(struct progress *progress, struct session *session)
{
	const GPtrArray *warnings = session_warnings(session);

	for (; progress->warnings_shown < warnings->len; progress->warnings_shown++)
		log_warning("%s", (const char *)warnings->pdata[progress->warnings_shown]);
}

void progress_catch_signals(void)
{
	struct sigaction show = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

	catch_stop_signals();
	sigaction(SIGUSR1, &show, NULL);
}

void progress_begin(struct progress *progress, const struct run_request *request)
{
	*progress =
		(struct progress){.output = &request->output,
	                          .has_bar = isatty(STDERR_FILENO) && !request->live.in_terminal};
	progress->began_us = progress->drawn_us = g_get_monotonic_time();
}

static char *bar_text(double share, double seconds)
{
	if (!(share > 0))
		return g_strdup_printf("running for %.0f s", seconds);

	char bar[BAR_WIDTH + 1] = {0};
	long left = lround(MIN(seconds * (1 - share) / share, 1e9));

	memset(bar, '.', BAR_WIDTH);
	memset(bar, '#', (size_t)(share * BAR_WIDTH));
	return g_strdup_printf("[%s] %3.0f%%  %ld:%02ld left", bar, 100 * share, left / 60,
	                       left % 60);
}

bool progress_tick(struct session *session, void *argument)
{
	struct progress *progress = argument;
	gint64 now_us = g_get_monotonic_time();

	if (atomic_exchange(&protocols_asked, false)) {
		status_lines_erase();
		output_protocols(session_results(session), progress->output, stderr, NULL);
	}
	if (progress->has_bar && now_us - progress->drawn_us >= DRAW_INTERVAL_US) {
		progress->drawn_us = now_us;

		g_autofree char *bar =
			bar_text(session_progress(session),
		                 (double)(now_us - progress->began_us) / G_USEC_PER_SEC);

		status_lines_show(bar);
	}
	return !stop_was_asked();
}

void progress_end(struct progress *progress, struct session *session)
{
	const GPtrArray *errors = session_errors(session);

	status_lines_erase();
	progress_show_warnings(progress, session);
	for (guint i = 0; i < errors->len; i++)
		log_note("%s", (const char *)errors->pdata[i]);
}
