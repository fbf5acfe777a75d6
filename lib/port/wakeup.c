/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/wakeup.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	IDLE,
	SIGNALLED,
	AWAITED,
};

void wakeup_signal(struct wakeup *wakeup)
{
	if (atomic_exchange(&wakeup->state, SIGNALLED) == AWAITED)
		syscall(SYS_futex, &wakeup->state, FUTEX_WAKE_PRIVATE, 1);
}

void wakeup_wait(struct wakeup *wakeup, time_ps longest)
{
	struct timespec timeout = {(time_t)(longest / PS_PER_S),
	                           (long)(longest % PS_PER_S / PS_PER_NS)};
	int expected = IDLE;

	if (atomic_compare_exchange_strong(&wakeup->state, &expected, AWAITED))
		syscall(SYS_futex, &wakeup->state, FUTEX_WAIT_PRIVATE, AWAITED, &timeout);
	/* An exchange, so as to see all that came before a signal that this forgets. */
	atomic_exchange(&wakeup->state, IDLE);
}
