/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * How the senders of one subject used its time, as the tester sees it. A subject is one size of an
 * operation, all the steps of a job, a flow list, or the flows of one port. Times are picoseconds.
 */

#include "record/diagnosis/network_use.h"
#include "roce/mrc/settings.h"
#include "shard/snapshot.h"

/* The QP or port that had the most of something, and the total over all of them. */
struct spread {
	double most, sum;
	uint32_t at;
};

/* One direction of a test port's line, as the time that a subject's frames took of it. */
struct line_use {
	double first;    /* data sent for the first time, and replies */
	double repeated; /* data sent again */
	double payload;  /* what the payload of `first` would take in full frames */
	uint32_t port;
	bool inbound;
};

struct usage {
	const struct operation *operation; /* NULL for flows */
	uint64_t data_size;
	double elapsed, ideal;
	double late;         /* for which some ranks had yet to begin */
	double interconnect; /* that the mean XPU spent copying */

	struct line_use line; /* the busiest */
	double lost_frames;   /* the line time of raw flows' frames that never arrived */

	/* By port. */
	struct spread
		crowded_out; /* QPs were ready, and the line carried none of the subject's frames */
	struct spread receiving; /* what a receiver's line took; with flows, from all senders */
	struct spread draining;  /* what a slow receiver needed */
	struct spread paused;
	struct spread link_lost;

	/* By QP. */
	struct spread active;    /* with work */
	struct spread throttled; /* by the rate or the window of congestion control */
	struct spread
		round_trips;     /* waits for ACKs, as far as the least round trip explains them */
	struct spread queued;    /* the rest of those waits */
	struct spread held;      /* paused, throttled and queued together */
	struct spread not_ready; /* after RNR NAKs */
	struct spread timeouts, recovering; /* the latter with the time spent sending again */
	struct spread frames;               /* sent */
	struct spread out_of_order;         /* frames, at the receiving QP */

	struct qp_counters totals;
	time_ps least_rtt;       /* of an operation's QPs, or 0 */
	double payload_bytes;    /* sent for the first time */
	uint64_t frames_missing; /* sent by one end of a QP, and not received by the other */
	uint64_t pause_frames, drops[DROP_SIDES]; /* at its ports, in the whole run */
	bool reaches_any_port;                    /* as a raw flow that names no receiver does */
	double fastest_port_bps;
	const GArray *ports; /* to which it sends; the meter's, or the operation's */
};

/* The line time of the bytes that its busiest port moved beyond those that bus bandwidth counts. */
double usage_extra_copies(const struct usage *usage, const struct plan *plan);

/* Whether a late frame kept an MRC sender from going on. SACKs lag, so it stops a little short. */
static inline bool usage_filled_psn_range(const struct usage *usage, const struct mrc_settings *mrc)
{
	return usage->totals.destination.reorder_depth >= mrc->psn_range - mrc->psn_range / 16;
}

struct usage_meter;

struct usage_meter *usage_meter_new(const struct qp_map *qp_map);
void usage_meter_free(struct usage_meter *meter);

/* `usage` comes with its members down to `interconnect`, and with its ports. */
void usage_of_operation(struct usage_meter *meter, const struct snapshot *snapshot,
                        struct usage *usage);

/* Take an unfinished round out of the line times, by the payload of the finished ones. */
void usage_keep_finished(struct usage *usage, uint64_t finished_bytes);

/* Of all the flows of a list, whose times add up. Its waits are by port, and not by QP. */
void usage_of_flow_list(const struct usage_meter *meter, const struct snapshot *snapshot,
                        struct usage *usage);

/* Of the config's flows from one port. Its `ports` last until the next call. */
struct usage usage_of_flows(struct usage_meter *meter, const struct snapshot *snapshot,
                            uint32_t port);
