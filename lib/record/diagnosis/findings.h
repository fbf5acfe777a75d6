/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The time that a run lost in each way, and what the diagnosis draws on to say so. */

#include "record/diagnosis/network.h"
#include "record/diagnosis/usage.h"
#include "record/options.h"

/* Finer than the causes that the table names, since each has its own evidence and advice. */
enum mechanism {
	THIN_LINKS,
	SHARED_RECEIVER,
	SHARED_SENDER,
	SLOW_INTERCONNECT,
	UNSEEN_QUEUE,
	HASH_COLLISION,
	THROTTLING,
	PAUSING_PORT,
	SPREADING_PAUSES,
	LOST_FRAMES,
	REORDERED_FRAMES,
	SLOW_DRAIN,
	SLOW_CREDITS,
	RECEIVER_NOT_READY,
	SMALL_MESSAGES,
	EXTRA_COPIES,
	ROUND_TRIPS,
	EARLY_TIMEOUTS,
	UNSHAPED,
	SLOW_GENERATOR,
	TESTER_DROPS,
	MECHANISMS,
};

/* What the session knows of how far the run got. */
struct run_ending {
	time_ps time;
	bool ran_workload;
	bool cut_short; /* the workload has failed, was stopped, or still runs */
	bool generator_limited;
};

struct run_evidence {
	const struct qp_map *qp_map;
	const struct plan *plan;
	const struct recorder_options *options;
	const struct network *network;
	double span; /* for which the run had traffic */
	struct run_ending ending;
};

struct finding {
	double time;
	/* The job that lost most in this way. Its `ports` are gone. */
	double worst_time;
	struct usage usage;
	const struct link_load *bottleneck, *paused_link; /* or NULL */
};

struct findings {
	struct finding of[MECHANISMS];
	double ideal; /* of the jobs that were looked at */
};
