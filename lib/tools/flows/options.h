/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What `flows` and the replay of a flow list share. */

#include "tools/endpoints.h"
#include "tools/run_request.h"

#define FLOW_LIST_TABLES "flow_summary,slowdown"
#define FLOW_LIST_TABLES_HELP \
	FLOW_LIST_TABLES " (or only flow_summary, in the text of a --vary comparison)"

/* Without --tables. Every size of every run would bury the line that each has in the summary. */
static inline const char *flow_list_tables(const struct run_request *request)
{
	return request->vary && !request->output.json ? "flow_summary" : FLOW_LIST_TABLES;
}

/* Numbers that are 0 were not given. */
struct flow_list_options {
	bool reuse_qps;
	time_ps warmup, base_rtt;
	uint32_t range_count;
};

extern const struct flag flow_list_flags[];

/* The name of one that the user gave, or NULL. */
const char *flow_list_flag_given(const struct flow_list_options *options);

/* The settings of the list, with no deadline. It refuses flags that flows have no use for. */
bool flow_list_settings(const struct flow_list_options *options,
                        const struct endpoint_options *endpoints, const struct testbed *testbed,
                        struct flow_settings *settings, GError **error);
