/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A QP with work, or a raw flow that runs, as fast-forward sees it. Every call is made between the
 * windows of virtual time, and may touch the ports at both ends.
 */

#include "metrics/skipped.h"
#include "nic/qp.h"
#include "wire/frame.h"

struct raw_flows;
struct raw_source;

enum sending {
	SENDING_ENDED,
	SENDING_NEEDS_FRAMES, /* and so do all the flows that share a link with it */
	SENDING_WAITS,        /* for its time or for a pause to end, or it only keeps a pause up */
	SENDING_SPARSE,       /* so few frames that they are sent while others are skipped */
	SENDING_SKIPPABLE,
};

struct outlook {
	enum sending sending;
	uint64_t frames_left; /* before one that must really be sent */
	time_ps changes_at;   /* when it starts or ends by the clock, or TIME_NEVER */
	time_ps next_start;   /* of its next frame */
	uint64_t in_flight;   /* frames; 0 for a raw flow, which keeps to its times in any case */
	double wire_bytes;    /* of its mean frame */
	double set_rate;      /* frames a picosecond, if its owner has set that; else 0 */
	bool hears_acks;      /* its congestion control does */
	time_ps longest_hold; /* after which one frame must keep its pause up, or TIME_NEVER */
};

struct skippable;

struct skippable_ops {
	/*
	 * Build the headers of a frame, in a buffer of FRAME_CM_HEAD_BYTES. Returns how many
	 * indexes show all the destinations and priorities that its frames have, or 0 if too many.
	 */
	unsigned (*sample)(const struct skippable *flow, unsigned index, struct frame *frame);
	/* Optional: the same for its ACKs. False while it has no receiver. */
	bool (*sample_reply)(const struct skippable *flow, struct frame *frame);
	/* Whether its frames differ in what ECMP hashes. */
	bool (*spreads)(const struct skippable *flow);
	void (*find_receiver)(struct skippable *flow, struct nic_port *port, struct raw_flows *raw);
	struct outlook (*outlook)(const struct skippable *flow, time_ps now);
	void (*read)(const struct skippable *flow, time_ps now, struct flow_counts *counts);

	/* Send nothing more until it is released. */
	void (*hold)(struct skippable *flow, time_ps now);
	/* Whether it may be advanced. */
	bool (*is_drained)(struct skippable *flow, time_ps now);
	/*
	 * Both ends count these frames, as sent by `now`. `measured` gives the shares of its time.
	 * With `keeps_congestion`, no time passes for its congestion control.
	 */
	struct skipped_traffic (*advance)(struct skippable *flow, struct flow_counts *counts,
	                                  const struct flow_counts *measured, bool keeps_congestion,
	                                  time_ps now);
	/* Its next frame is due at `start`. */
	void (*release)(struct skippable *flow, time_ps start, time_ps now);
	/* The watcher tracks it no more. */
	void (*forget)(struct skippable *flow);
};

struct skippable {
	const struct skippable_ops *ops;
	struct nic_port *receiver; /* or NULL */
	union {
		struct {
			struct qp_handle source, destination;
			bool reads;
			time_ps limited; /* the time that it had counted as QP_RATE_LIMITED */
			time_ps stopped; /* up to which its congestion control's clock is right */
		} qp;
		struct {
			struct raw_source *source;
			struct raw_flows *receivers;
		} raw;
	};
};

void nic_port_watch(struct nic_port *port, struct nic_watcher *watcher);

/* A watcher may call this. It leaves `flow` alone if the QP is tracked already. */
void skippable_from_qp(struct nic_qp *qp, struct skippable *flow);

/* Appends those of the flows that run, and are not tracked yet, if `port` sends them. */
void skippables_from_raw_flows(struct raw_flows *raw, const struct nic_port *port, time_ps now,
                               GArray *skippables);

/* Whether a port's side of a flow could be counted without frames. */
bool nic_port_is_plain(const struct nic_port *port);
