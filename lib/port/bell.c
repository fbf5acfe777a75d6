/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/bell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	SILENT,
	RUNG,
	AWAITED,
};

void bell_ring(struct bell *bell)
{
	if (atomic_exchange(&bell->state, RUNG) == AWAITED)
		syscall(SYS_futex, &bell->state, FUTEX_WAKE_PRIVATE, 1);
}

void bell_wait(struct bell *bell, time_ps longest)
{
	struct timespec timeout = {(time_t)(longest / PS_PER_S),
	                           (long)(longest % PS_PER_S / PS_PER_NS)};
	int expected = SILENT;

	if (atomic_compare_exchange_strong(&bell->state, &expected, AWAITED))
		syscall(SYS_futex, &bell->state, FUTEX_WAIT_PRIVATE, AWAITED, &timeout);
	/* An exchange, so as to see all that came before a ring that this forgets. */
	atomic_exchange(&bell->state, SILENT);
}
