/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* QPs for the scheduler whose work moves as a fluid. */

#include "coll/all_ranks.h"
#include "tools/predict/fluid.h"

struct fluid_qps;

struct fluid_qps *fluid_qps_new(struct network *network, const struct penalties *penalties,
                                GError **error);
void fluid_qps_free(struct fluid_qps *qps);

struct qp_access *fluid_qps_access(struct fluid_qps *qps);

/* Run until neither they nor the ranks have anything to do before FLUID_HORIZON. */
void fluid_qps_run(struct fluid_qps *qps, struct all_ranks *ranks);
