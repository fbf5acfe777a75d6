/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Looks for what would stop or spoil a run on this machine. It opens no device. */

#include "plan/plan.h"
#include "plan/testbed.h"

/*
 * Add a string, for g_free(), for each finding: the place, the cause and the remedy. Fails if any
 * of them would stop a run. A testbed with no ports has nothing to find.
 */
bool preflight(const struct testbed *testbed, const struct plan *plan, GPtrArray *findings,
               GError **error);

/* The same, for the ports of one process, with `sysfs` in place of /sys. */
bool preflight_in(const char *sysfs, uint32_t process, const struct testbed *testbed,
                  const struct plan *plan, GPtrArray *findings, GError **error);
