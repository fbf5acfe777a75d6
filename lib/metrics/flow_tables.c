/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/flow_tables.h"

TABLE_DEFINE(flow_times, FLOW_TIMES_COLUMNS, "One row for each flow of `flows` or of a flow list");
TABLE_DEFINE(slowdown, SLOWDOWN_COLUMNS, "One row for each range of flow sizes, smallest first");
TABLE_DEFINE(flow_summary, FLOW_SUMMARY_COLUMNS, "One row for the flows of all sizes");
