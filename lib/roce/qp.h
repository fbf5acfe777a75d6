/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the QPs of every transport have: addresses, counters, congestion control and a failure. */

#include "metrics/compact_counters.h"
#include "metrics/record.h"
#include "roce/latency_probe.h"
#include "roce/pacer.h"
#include "roce/transport.h"
#include "roce/transports.h"

struct qp {
	struct header_template headers;
	const struct transport_ops *transport;
	const struct roce_settings *port;
	struct compact_counters *counters;
	uint32_t local_number;
	uint8_t failure; /* enum qp_failure */
	uint8_t data_class;
	bool renew;
	bool halted;        /* failed, or stopped by its owner */
	time_ps not_before; /* for its own messages */
	struct pacer pacer;
	struct latency_probe *probe; /* or NULL */
};

struct qp_setup {
	const struct transport_ops *transport;
	const struct roce_settings *port;
	const struct pacer_profile *pacer_profile;
	struct rate_control *rate_control; /* as pacer_init() takes it */
	struct compact_counters *counters;
	struct path_counters *paths;
	struct latency_probe *probe;
	struct link_header link;
	struct ip_addr ip;
	const struct qp_settings *settings;
	bool serves_reads; /* only such a QP may issue them */
};

/* `qp` has room for the transport's `qp_bytes`. */
void qp_init(struct qp *qp, const struct qp_setup *setup);
void qp_clear(struct qp *qp);

/* Give up all work. A `reason` of QP_HEALTHY is a stop, not a failure. */
void qp_halt(struct qp *qp, enum qp_failure reason);

/* Of a NAK that is neither a sequence error nor an RNR. */
static inline enum qp_failure qp_failure_of_nak(uint8_t syndrome)
{
	if (syndrome == SYNDROME_INVALID_REQUEST)
		return QP_REMOTE_INVALID_REQUEST;
	return syndrome == SYNDROME_ACCESS_ERROR ? QP_REMOTE_ACCESS_ERROR
	                                         : QP_REMOTE_OPERATION_ERROR;
}

/* Add a probe if one is due, or else the data frames that the transport has and the pacer allows.
 */
void qp_emit(struct qp *qp, struct burst *burst);

/* These two run for every burst, so the usual transport's are called by name, to be inlined. */
struct qp_deadlines rc_deadlines(const struct qp *base);
bool rc_emit(struct qp *base, struct burst *burst);

static inline struct qp_deadlines qp_deadlines(const struct qp *qp)
{
	return G_LIKELY(qp->transport == &rc_transport) ? rc_deadlines(qp)
	                                                : qp->transport->deadlines(qp);
}
