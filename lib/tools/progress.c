/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/log.h"
#include "base/stop_signal.h"

#define DRAW_INTERVAL_US 250000
#define BAR_WIDTH 30

static atomic_bool protocols_asked;

static void on_signal(int number G_GNUC_UNUSED)
{
	atomic_store(&protocols_asked, true);
}

void progress_erase(struct progress *progress)
{
	if (progress->is_drawn)
		fputs("\r\033[K", stderr);
	progress->is_drawn = false;
}

void progress_show_warnings(struct progress *progress, struct session *session)
{
	const GPtrArray *warnings = session_warnings(session);

	for (; progress->warnings_shown < warnings->len; progress->warnings_shown++) {
		progress_erase(progress);
		log_warning("%s", (const char *)warnings->pdata[progress->warnings_shown]);
	}
}

void progress_catch_signals(void)
{
	struct sigaction show = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

	catch_stop_signals();
	sigaction(SIGUSR1, &show, NULL);
}

void progress_begin(struct progress *progress, const struct output_choice *output)
{
	*progress = (struct progress){.output = output, .is_terminal = isatty(STDERR_FILENO)};
	progress->began_us = progress->drawn_us = g_get_monotonic_time();
}

static void draw(struct progress *progress, double share, double seconds)
{
	char bar[BAR_WIDTH + 1] = {0};

	progress_erase(progress);
	progress->is_drawn = true;
	if (!(share > 0)) {
		fprintf(stderr, "running for %.0f s", seconds);
		return;
	}

	long left = lround(MIN(seconds * (1 - share) / share, 1e9));

	memset(bar, '.', BAR_WIDTH);
	memset(bar, '#', (size_t)(share * BAR_WIDTH));
	fprintf(stderr, "[%s] %3.0f%%  %ld:%02ld left", bar, 100 * share, left / 60, left % 60);
}

bool progress_tick(struct session *session, void *argument)
{
	struct progress *progress = argument;
	gint64 now_us = g_get_monotonic_time();

	if (atomic_exchange(&protocols_asked, false)) {
		progress_erase(progress);
		output_protocols(session_results(session), progress->output, stderr, NULL);
	}
	if (progress->is_terminal && now_us - progress->drawn_us >= DRAW_INTERVAL_US) {
		progress->drawn_us = now_us;
		draw(progress, session_progress(session),
		     (double)(now_us - progress->began_us) / G_USEC_PER_SEC);
	}
	return !stop_was_asked();
}

void progress_end(struct progress *progress, struct session *session)
{
	const GPtrArray *errors = session_errors(session);

	progress_erase(progress);
	progress_show_warnings(progress, session);
	for (guint i = 0; i < errors->len; i++)
		log_note("%s", (const char *)errors->pdata[i]);
}
