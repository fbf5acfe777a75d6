/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "fabric/network.h"

/* The most that window_run() can advance by. */
time_ps window_longest(const struct fabric *fabric);

/* When any node next has work. For an odd one, that may be before fabric->now. */
time_ps window_first_work(const struct fabric *fabric);

/* Run the even nodes, and move the clock, to `until`. The odd ones may stay a link delay behind. */
void window_run(struct fabric *fabric, time_ps until);

/* Run the odd nodes up to fabric->now. */
void window_catch_up(struct fabric *fabric);

/* One worker's share of a window, as the job of the fabric's threads. */
void window_run_worker(void *context, unsigned index);
