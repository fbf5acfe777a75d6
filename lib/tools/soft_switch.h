/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The built-in switch between DPDK ports, on the wall clock and on the calling thread. */

#include "metrics/table.h"
#include "plan/testbed.h"

struct soft_switch;

struct soft_switch *soft_switch_open(const struct testbed *testbed, uint64_t seed, GError **error);
void soft_switch_close(struct soft_switch *soft);

/* Forward until must_stop() or `duration`, which may be TIME_NEVER, has passed. */
void soft_switch_run(struct soft_switch *soft, time_ps duration, bool (*must_stop)(void));

/* Rows of `switch_ports` and `drops`. Returns the frames that its devices, not its model, lost. */
uint64_t soft_switch_report(struct soft_switch *soft, struct row_sink *rows);
