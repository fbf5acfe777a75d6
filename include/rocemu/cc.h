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
};

/* One QP. Callbacks change the outputs in place; they start at line rate, with no window. */
struct rocemu_cc_qp {
	const struct rocemu_cc_port *port;
	void *state; /* state_size bytes, zeroed, aligned to 16 */

	double rate_bps;       /* held between 1 kb/s and line rate */
	uint64_t window_bytes; /* most payload unacknowledged, in full frames; 0 is no limit */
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

struct rocemu_cc_ack {
	/* Payload newly acknowledged. A plug-in of version 1 has it counted in full frames. */
	uint64_t acked_bytes;
	uint64_t rtt;          /* 0 if this ACK was not timed; one per round trip is */
	uint64_t acked_frames; /* since version 2 */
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
};

extern const struct rocemu_cc rocemu_cc_plugin;

#endif
