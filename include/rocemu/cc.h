/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCEMU_CC_H
#define ROCEMU_CC_H

/*
 * The congestion-control plug-in interface. A plug-in defines `rocemu_cc_plugin`.
 *
 * Later releases only append members to these structures and raise ROCEMU_CC_VERSION; a plug-in
 * built against an earlier version keeps working.
 *
 * Callbacks run on a poll core: they must not block, allocate or read a clock. Times are
 * picoseconds, and never go back for one QP. Rates count whole frames with preamble and gap.
 */

#include <stdint.h>

#define ROCEMU_CC_VERSION 2
#define ROCEMU_CC_MAX_STATE_SIZE 4096
#define ROCEMU_CC_MAX_PARAMS 32
#define ROCEMU_CC_NEVER UINT64_MAX
#define ROCEMU_CC_MAX_HOPS 8
#define ROCEMU_CC_MAX_SERIES 4

/* What an algorithm may ask for. Each brings a parameter of the NIC's. Since version 2. */
enum rocemu_cc_need {
	/* The port's `base_rtt`: the built-in fabric's, unless `base_rtt_us` gives it. */
	ROCEMU_CC_BASE_RTT = 1,
	/*
	 * Data frames and ACKs end with a trailer that brings back a frame's time, the marks and
	 * the receiver's word. One frame in `ack_frames` (1) asks for an ACK. The peer must be
	 * rocemu. MRC adds no trailer, as its SACKs bring the time and the marks.
	 */
	ROCEMU_CC_FEEDBACK = 2,
	/* The same, with room in that trailer for the reports of `telemetry_hops` (5) switches. */
	ROCEMU_CC_TELEMETRY = 4,
	/* What only MRC tells: the bytes in flight, and each lost frame. RC is then refused. */
	ROCEMU_CC_SACKS = 8,
};

/*
 * A setting that the testbed's `nic.cc_params` may change. Receivers send CNPs if there is an
 * on_cnp: at most one in 4 us for each QP, unless a parameter named `cnp_interval_us` is listed.
 */
struct rocemu_cc_param {
	const char *name;
	double value; /* the default */
	double min, max;
	const char *help;
};

/* What all the QPs of one port share. */
struct rocemu_cc_port {
	double line_rate_bps;
	uint32_t mtu_bytes;   /* payload of a full frame */
	const double *params; /* in the order that the algorithm lists them */
	/* With ROCEMU_CC_BASE_RTT: the idle round trip of the network's longest path. Else 0. */
	uint64_t base_rtt;
	uint32_t trims; /* whether the testbed's switches trim */
	/* Whether times are those of a poll core, whose batches add to most round trips. */
	uint32_t on_wall_clock;
};

/* One QP. Callbacks change the outputs in place; they start at line rate, with no window. */
struct rocemu_cc_qp {
	const struct rocemu_cc_port *port;
	void *state; /* state_size bytes, zeroed, aligned to 16 */

	double rate_bps; /* held between 1 kb/s and line rate */
	/*
	 * 0 is no limit. With RC, the most payload unacknowledged, in full frames. With MRC, a
	 * frame may go while fewer bytes are in flight, each frame counting as its UDP length
	 * and 40.
	 */
	uint64_t window_bytes;
	/*
	 * When on_timer is due. It is called lazily, with now equal to the deadline, before the
	 * QP's next event or frame, so an idle QP costs nothing.
	 */
	uint64_t deadline;
	/* Input to on_timer: no other event comes before this, so it may skip ahead that far. */
	uint64_t quiet_until;

	/* Only shown in time series. They start as NaN. */
	double target_bps;
	double alpha;
};

/* What a switch's egress port reported as a frame left it. Subtract two reports for a rate. */
struct rocemu_cc_hop {
	double speed_bps;
	uint64_t queue_bytes; /* that the frame left behind in its queue */
	uint32_t time_ns;     /* of its last bit, by the switch's own clock; it wraps */
	uint32_t wire_bytes;  /* all that the port has sent, with preambles and gaps; it wraps */
};

struct rocemu_cc_ack {
	/*
	 * Payload newly acknowledged; with MRC, the bytes newly received, as the window counts
	 * them. A plug-in of version 1 has the payload counted in full frames.
	 */
	uint64_t acked_bytes;
	uint64_t rtt;          /* 0 if this ACK was not timed; one per round trip is */
	uint64_t acked_frames; /* since version 2, as is the rest */

	/* With ROCEMU_CC_FEEDBACK: frames that arrived marked CE since the last on_ack. */
	uint32_t marked_frames;
	/* Whether what follows is known. It is not for a NAK, nor for some repeated ACKs. */
	uint32_t has_feedback;
	uint64_t echo_rtt; /* from the first bit of the frame that drew it; 0 if unknown */
	uint32_t receiver_word;
	/* With ROCEMU_CC_TELEMETRY: that frame's hops, in order, and a hash of their ports. */
	uint32_t path;
	uint32_t hop_count;
	const struct rocemu_cc_hop *hops; /* valid during the call */

	/* With MRC, where each SACK is an on_ack. */
	uint64_t in_flight_bytes; /* that are left */
	uint32_t
		window_penalty; /* the receiver asks for a cut of this many 128ths of acked_bytes */
	uint32_t restores_window; /* and for the earlier window back when the penalties end */
};

enum rocemu_cc_cause {
	ROCEMU_CC_TRIMMED,
	ROCEMU_CC_TRIMMED_LAST_HOP,
	ROCEMU_CC_REFUSED,  /* by any other NACK */
	ROCEMU_CC_INFERRED, /* from the SACKs of later frames */
	ROCEMU_CC_TIMED_OUT,
};

/* A frame of MRC that will be sent again. */
struct rocemu_cc_lost_frame {
	enum rocemu_cc_cause cause;
	uint32_t bytes;           /* as the window counts them */
	uint64_t rtt;             /* from its first bit to its NACK; 0 if unknown */
	uint64_t in_flight_bytes; /* this frame's included */
};

/* A data frame at its receiver, even one that is repeated or out of order. */
struct rocemu_cc_frame {
	uint32_t payload_bytes;
	uint32_t marked;       /* CE */
	uint32_t ends_message; /* it is a Last or an Only */
	uint32_t hop_count;    /* 0 if it carries no telemetry */
	const struct rocemu_cc_hop *hops;
};

/* The receiving end of one QP. Both states start zeroed, and are aligned to 16. */
struct rocemu_cc_receiver {
	const struct rocemu_cc_port *port;
	void *state; /* receiver_state_size bytes */
	/* port_state_size bytes, shared by the port's QPs that have one MTU and run on one core. */
	void *port_state;

	uint32_t word;     /* kept between calls; each ACK takes it to the sender */
	uint32_t send_cnp; /* 0 on entry; set it to send one */
};

enum rocemu_cc_loss {
	ROCEMU_CC_LOSS_NAK,
	ROCEMU_CC_LOSS_TIMEOUT,
};

/* Any callback may be NULL. */
struct rocemu_cc {
	uint32_t version; /* ROCEMU_CC_VERSION */
	uint32_t state_size;
	const char *name;
	const struct rocemu_cc_param *params; /* ends with a NULL name; may be NULL */

	void (*on_start)(struct rocemu_cc_qp *qp, uint64_t now);
	/* After each frame, or after a burst of frames while the QP is at line rate. */
	void (*on_send)(struct rocemu_cc_qp *qp, uint64_t now, uint32_t wire_bytes);
	void (*on_ack)(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack);
	void (*on_cnp)(struct rocemu_cc_qp *qp, uint64_t now);
	void (*on_loss)(struct rocemu_cc_qp *qp, uint64_t now, enum rocemu_cc_loss kind);
	/* The deadline is ROCEMU_CC_NEVER on entry; a new one must be later than now. */
	void (*on_timer)(struct rocemu_cc_qp *qp, uint64_t now);
	/* Before a time series reads `target_bps` and `alpha`. It must change nothing else. */
	void (*on_sample)(struct rocemu_cc_qp *qp, uint64_t now);

	/* Since version 2. */
	uint32_t needs;                                /* enum rocemu_cc_need bits */
	uint32_t receiver_state_size, port_state_size; /* for on_receive */
	/* It implies ROCEMU_CC_FEEDBACK. The receiver then sends only the CNPs that it asks for. */
	void (*on_receive)(struct rocemu_cc_receiver *receiver, uint64_t now,
	                   const struct rocemu_cc_frame *frame);
	/* Names in the table `cc_series`. on_series sets their values; one left NaN has no row. */
	const char *series[ROCEMU_CC_MAX_SERIES];
	void (*on_series)(const struct rocemu_cc_qp *qp, uint64_t now, double *values);
	/* With MRC, in place of on_loss, which hears of only one loss in each round trip. */
	void (*on_frame_lost)(struct rocemu_cc_qp *qp, uint64_t now,
	                      const struct rocemu_cc_lost_frame *lost);
};

extern const struct rocemu_cc rocemu_cc_plugin;

#endif
