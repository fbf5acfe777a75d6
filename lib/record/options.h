/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "fabric/path.h"
#include "plan/testbed.h"

struct recorder_options {
	const struct testbed *testbed;
	bool keep_transfers;                           /* write `data_chunk` and `flows` */
	bool keep_paths;                               /* write `paths` */
	bool skip_qpairs, skip_ports, skip_flow_times; /* as nothing will read them */
	bool unshaped; /* there is no line rate, and so no `ideal` */
	time_ps series_interval;
	/* 0 switches, and a latency of TIME_NEVER, are unknown. */
	unsigned (*hop_count)(void *context, uint32_t from_port, uint32_t to_port,
	                      time_ps *latency);
	/* In virtual time, as fabric_path(). */
	void (*path)(void *context, uint32_t from_port, uint32_t to_port, uint16_t hash,
	             GArray *links);
	void *context;
};
