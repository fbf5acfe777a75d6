/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Rates per second of the session's clock. Counters are sampled every quarter of a second of real
 * time, and a rate runs from the last sample but one until now. While the clock is being advanced,
 * they are also sampled every quarter of a second of its own.
 */

#include "session/session.h"

struct rate {
	double frames_tx, bytes_tx, frames_rx, bytes_rx;
};

struct rates;

struct rates *rates_new(struct session *session);
void rates_free(struct rates *rates);

/* The session's time at which a poll must stop for a sample, or TIME_NEVER. */
time_ps rates_due(const struct rates *rates, const struct session *session);

/* Call it after every poll. */
void rates_tick(struct rates *rates, struct session *session);

/* The flow has been started, and counts from zero. Flows are numbered as the session's are. */
void rates_restart_flow(struct rates *rates, const struct snapshot *now, uint32_t flow);

/*
 * Scripts take a rate of 0 to mean that a stopped RoCE flow has drained. While it may be waiting
 * for a time-out, its rates therefore reach back as far as its last frames.
 */
void rates_set_draining(struct rates *rates, uint32_t flow, bool draining);

struct rate rate_of_port(const struct rates *rates, const struct snapshot *now, uint32_t port);
struct rate rate_of_flow(const struct rates *rates, const struct snapshot *now, uint32_t flow);

/* Of a metric tag's bucket, by its place in the snapshot's raw_flows. */
struct rate rate_of_bucket(const struct rates *rates, const struct snapshot *now, uint32_t place);
