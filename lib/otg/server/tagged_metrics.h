/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The part of a flow's metrics that its metric tags break down. */

#include "otg/server/metric_rows.h"

/* Whether each filter names a tag of one of these flows, with values of the right kind. */
bool tagged_filters_check(const struct plan *plan, const GArray *flows,
                          const Otg__FlowTaggedMetricsFilter *filter, GError **error);

/* For the row that begins with flow `first`. */
void tagged_metrics_add(const struct loaded *loaded, const struct snapshot *now, uint32_t first,
                        bool running, const Otg__FlowTaggedMetricsFilter *filter,
                        Otg__FlowMetric *out);
