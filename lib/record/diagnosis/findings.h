/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The time that a run lost in each way, and what the diagnosis draws on to say so. */

#include "record/diagnosis/network_use.h"
#include "record/diagnosis/usage.h"
#include "record/options.h"

/* Finer than the causes that the table names, since each has its own evidence and advice. */
enum mechanism {
	THIN_LINKS,
	SLOW_LINK,
	SLOW_PORT,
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
	FLOWS_THROTTLED,
	FLOWS_PAUSED,
	FLOWS_SHARE_SENDER,
	FLOWS_SHARE_QP,
	FLOWS_OVERLOAD_LINK,
	FLOWS_QUEUED,
	UNSHAPED,
	SLOW_GENERATOR,
	TESTER_DROPS,
	LOST_LINK,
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
	const struct network_use *network;
	double span;           /* for which the run had traffic */
	double congested_span; /* the part of it in subjects that the network held back */
	struct run_ending ending;
};

/*
 * The time over which a link's totals are taken to be spread. A test port's link serves all its
 * subjects, but a congested link between switches is known to serve only those that it held back.
 */
static inline double link_span(const struct run_evidence *run, const struct link_load *link)
{
	return link->test_port == NO_INDEX && run->congested_span ? run->congested_span : run->span;
}

struct finding {
	double time;
	/* The subject that lost most in this way. Its `ports` are gone. */
	double worst_time;
	struct usage usage;
	const struct link_load *bottleneck, *paused_link; /* or NULL */
};

struct findings {
	struct finding of[MECHANISMS];
	double ideal; /* of the subjects that were looked at */
};
