/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/stop_signal.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool stop_asked;

static void on_signal(int number)
{
	(void)number;
	atomic_store(&stop_asked, true);
}

void catch_stop_signals(void)
{
	struct sigaction stop = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_RESETHAND};

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
}

bool stop_was_asked(void)
{
	return atomic_load(&stop_asked);
}
