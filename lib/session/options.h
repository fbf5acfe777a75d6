/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How to run a plan, and how far a run has got. */

#include <stdbool.h>

#include "base/time.h"

#define MAX_THREADS 64
#define FAST_FORWARD_ON_DEVICES                                                                   \
	"--fast-forward is for virtual time, but the testbed has `ports`, which run on the wall " \
	"clock"

struct live_monitor;

struct run_options {
	uint64_t seed;
	const char *out; /* the results file; NULL for a temporary one */
	bool overwrite;
	const char *pcap, *timeline;
	time_ps duration; /* of flows that do not end by themselves; 0 if not given */
	time_ps series_interval;
	unsigned threads;
	bool unshaped, fast_forward;
	bool keep_transfers; /* write the `data_chunk` and `flows` tables */
	bool keep_paths;     /* count and write `paths` */
	bool names_paths;    /* the user asked for that table by its name */
	/* Leave those tables empty, as nothing will read them. */
	bool skip_qpairs, skip_ports, skip_flow_times;
	bool is_served; /* a client of the API starts and stops the flows */
	bool real_time; /* while flows run, virtual time does not pass the wall clock */
	struct live_monitor *monitor; /* of the live view, or NULL; it outlives the session */
};

enum run_state {
	RUN_UNRUN,
	RUN_STARTED,
	RUN_STOPPING,
	RUN_SUCCESS,
	RUN_MANUAL,
	RUN_FAILURE,
};
