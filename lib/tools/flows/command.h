/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* `rocemu flows`: open-loop flows between ranks that get their hosts and ports from flags. */

#include "tools/exit_status.h"
#include "tools/flows/options.h"
#include "workload/flows/arrivals.h"

/* All that a sweep may vary. */
struct flows_options {
	uint32_t ranks; /* 0 if it was not given */
	struct arrivals arrivals;
	bool has_hot_ranks, has_hot_share, has_incast_bytes, has_incast_load, has_drain;
	time_ps drain;
	struct flow_list_options list;
	struct endpoint_options endpoints;
};

extern const struct flag flows_flags[];

enum exit_status run_flows(const struct flows_options *options, const struct run_request *request,
                           GError **error);
