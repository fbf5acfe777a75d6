/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Wakes one sleeping thread. A signal before the wait is not lost. */

#include <stdatomic.h>

#include "base/time.h"

struct wakeup {
	atomic_int state;
};

/* Calls the kernel only if the thread is asleep. */
void wakeup_signal(struct wakeup *wakeup);
void wakeup_wait(struct wakeup *wakeup, time_ps longest);
