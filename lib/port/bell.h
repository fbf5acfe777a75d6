/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Wakes one sleeping thread. A ring before the wait is not lost. */

#include <stdatomic.h>

#include "base/time.h"

struct bell {
	atomic_int state;
};

/* Calls the kernel only if the thread is asleep. */
void bell_ring(struct bell *bell);
void bell_wait(struct bell *bell, time_ps longest);
