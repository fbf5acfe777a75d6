/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/flow_tables.h"

#include <string.h>

TABLE_DEFINE(flow_times, FLOW_TIMES_COLUMNS,
             "One row for each flow of `rocemu flows`, or of a replayed flow list");
TABLE_DEFINE(slowdown, SLOWDOWN_COLUMNS,
             "One row for each range of flow sizes, smallest first, with the flows' slowdown");
TABLE_DEFINE(flow_summary, FLOW_SUMMARY_COLUMNS,
             "One row for the whole run, with the slowdown of the flows of all sizes");

bool is_slowdown_figure(const struct table *table, const char *column)
{
	return (table == flow_summary_table() || table == slowdown_table()) &&
	       (!strcmp(column, "mean") || !strcmp(column, "p50") || !strcmp(column, "p95") ||
	        !strcmp(column, "p99"));
}
