/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One run for every combination of the values of --vary, and one table that compares them. */

#include "tools/run_request.h"

#define SWEEP_MAX_POINTS 10000

/*
 * Each point applies --set and then its own values to `testbed`, on which `engine` is open unless
 * the source predicts.
 * The last --vary changes fastest, and --out names a directory.
 * Checks every point before it runs the first, and prints the comparison. A point that fails does
 * not end the sweep; one that is stopped does. Returns the worst of the points' states.
 */
enum run_state sweep_run(const struct config_source *source, const struct run_request *request,
                         const struct testbed *testbed, struct engine *engine, GError **error);
