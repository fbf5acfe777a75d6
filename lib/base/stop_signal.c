/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/stop_signal.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include <glib.h>

/* One request can arrive several times: `timeout` signals the process, and then its group. */
#define SAME_REQUEST_US 500000

static _Atomic gint64 asked_us;
static sem_t asked;

static void on_signal(int number)
{
	gint64 now_us = g_get_monotonic_time(), first_us = 0;

	if (atomic_compare_exchange_strong(&asked_us, &first_us, now_us)) {
		sem_post(&asked);
	} else if (number != SIGHUP && now_us - first_us > SAME_REQUEST_US) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void catch_stop_signals(void)
{
	struct sigaction stop = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;

	sem_init(&asked, false, 0);
	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	/* Under `nohup` it stays ignored. */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &stop, NULL);
}

bool stop_was_asked(void)
{
	return atomic_load(&asked_us);
}

void wait_until_stop_is_asked(void)
{
	while (!stop_was_asked())
		sem_wait(&asked);
}
