/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Completion times at flow level, without packets. */

#include "report/results.h"
#include "tools/predict/fluid.h"

struct predict_model {
	const char *name;
	const struct penalties *penalties; /* NULL for plain fair sharing */
};

/*
 * Results with the table `prediction`, and warnings of what it leaves out of the plan's `config`
 * and the testbed. `out` and `overwrite` are as for results_create().
 */
struct results *predict_plan(const struct plan *plan, json_t *config, const struct testbed *testbed,
                             uint64_t seed, const struct predict_model *model, const char *out,
                             bool overwrite, GError **error);

/* Gives results whose rows have been put those warnings and their other facts. */
bool prediction_commit(struct network *network, json_t *config, const struct testbed *testbed,
                       struct results *results, GError **error);

/* The document's flows, each with its `completion_s` on one ideal switch. */
struct rows *predict_flows(json_t *document, const struct predict_model *model, GError **error);
