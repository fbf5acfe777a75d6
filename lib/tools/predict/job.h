/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One step of a job on the testbed's fabric, at flow level. */

#include "plan/plan.h"
#include "plan/testbed.h"
#include "report/results.h"
#include "session/options.h"

/* Results with the job's tables, and warnings as of predict_plan(). */
struct results *predict_job(const struct plan *plan, json_t *config, const struct testbed *testbed,
                            const struct run_options *options, GError **error);
