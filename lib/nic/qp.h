/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * QPs, as other layers use them: by handle, whatever their transport. Every call belongs to the
 * thread that drives the port, and may be made from a work's `done` or from a nic_events callback.
 */

#include "metrics/cc_sample.h"
#include "metrics/compact_counters.h"
#include "nic/events.h"
#include "nic/settings.h"
#include "roce/latency_probe.h"
#include "wire/work.h"

struct nic_port;

/* All zeros is no QP. It may be tested for as long as its port lives. */
struct qp_handle {
	struct nic_qp *slot;
	uint32_t serial;
};

struct nic_qp_setup {
	uint32_t index; /* the owner's name for it, which qp_failed gives back */
	uint32_t nic;
	const struct transport_ops *transport;
	struct qp_settings settings;
	bool serves_reads;
	bool awaits_connection;            /* silent until nic_qp_connect() */
	struct compact_counters *counters; /* totals that outlive the QP, and that QPs may share */
	struct path_counters *paths;       /* with MRC, one for each EV; or NULL */
	struct latency_probe *probe;       /* or NULL */
};

struct qp_status {
	enum qp_failure failure;
	bool ready;         /* its peer's address and QP are known */
	bool halted;        /* failed, or stopped by its owner */
	bool busy;          /* it has work that is not acknowledged */
	bool waits_untimed; /* for an answer, with no time-out to end the wait */
	bool owes_replies;  /* an ACK, NAK or CNP waits for the line */
};

/* If the port has given up on the next hop, qp_failed is called before this returns. */
struct qp_handle nic_qp_open(struct nic_port *port, const struct nic_qp_setup *setup, time_ps now);

/* Unfinished work is forgotten, and replies that it still owes are not sent. */
void nic_qp_end(struct qp_handle handle);

/* False for no QP, and for one that has ended. All the other calls need an open QP. */
bool nic_qp_is_open(struct qp_handle handle);

/* Take the peer's details, and the PSN at which to start sending. */
void nic_qp_connect(struct qp_handle handle, const struct qp_identity *remote, uint32_t first_psn,
                    time_ps now);

void nic_qp_post(struct qp_handle handle, struct work *work, time_ps now);

/* Wait for the peer's next messages. True, and `done` is not called, if they have come already. */
bool nic_qp_expect(struct qp_handle handle, struct work *work);

/* Cut the last work posted short, after the messages that have been begun. */
void nic_qp_finish_early(struct qp_handle handle, time_ps now);

/* Give up all work. A `reason` of QP_HEALTHY is a stop, not a failure. */
void nic_qp_halt(struct qp_handle handle, enum qp_failure reason, time_ps now);

/* For work posted next: a ceiling on the rate (0 is none), and the earliest time to send. */
void nic_qp_limit(struct qp_handle handle, double bps, time_ps not_before);

/* `at_source` tells whether this end sends the data that the impairment names. */
void nic_qp_impair(struct qp_handle handle, const struct impairment *impairment, bool at_source,
                   struct impairment_counters *counters);

uint32_t nic_qp_mtu(struct qp_handle handle);
struct qp_status nic_qp_status(struct qp_handle handle);

/* Bring its counters of time up to `now`, as they otherwise wait for its activity to change. */
void nic_qp_count_time(struct qp_handle handle, time_ps now);

/* The congestion control's rates at `now`. Looking changes nothing. */
struct cc_sample nic_qp_sample(struct qp_handle handle, time_ps now);

const char *qp_failure_text(enum qp_failure reason);
