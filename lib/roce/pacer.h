/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One QP's congestion control, and the spacing of its frames that follows from it. */

#include "roce/cc/cc.h"

/* Senders that compete for a line take turns of this many frames, much as hardware does. */
#define TURN_FRAMES 8

#define NO_WINDOW (UINT32_C(1) << 22) /* frames: PSNs in flight must stay comparable */

struct pacer {
	byte_time gap;      /* 0: at line rate */
	time_ps spent_from; /* the next frame is due `spent_bytes` after this */
	uint32_t spent_bytes;
	uint32_t window; /* frames */
	time_ps now;     /* the latest time that the algorithm has seen */
	double applied_bps;
	double limit_bps;
	const struct rocemu_cc *algorithm;
	struct rocemu_cc_qp cc;
};

/* `state` has room for the algorithm's. */
void pacer_init(struct pacer *pacer, const struct rocemu_cc *algorithm,
                const struct rocemu_cc_port *port, void *state);

/* Forget all congestion, as a fresh QP would. */
void pacer_restart(struct pacer *pacer, time_ps now);

/* A ceiling on the rate; 0 removes it. */
void pacer_limit(struct pacer *pacer, double bps);

void pacer_run_timers(struct pacer *pacer, time_ps now);

static inline void pacer_catch_up(struct pacer *pacer, time_ps now)
{
	if (pacer->cc.deadline <= now)
		pacer_run_timers(pacer, now);
}

static inline time_ps pacer_due(const struct pacer *pacer)
{
	return pacer->spent_from + time_for_bytes(pacer->gap, pacer->spent_bytes);
}

/* When to ask again: a slow QP's rate may rise long before its next frame is due. */
time_ps pacer_wake(const struct pacer *pacer);

/* The rate, with `cc.target_bps` and `cc.alpha` brought up to date. */
double pacer_sample(struct pacer *pacer, time_ps now);

void pacer_on_send(struct pacer *pacer, time_ps start, uint32_t wire_bytes);
void pacer_on_ack(struct pacer *pacer, time_ps now, uint64_t frames, time_ps rtt);
void pacer_on_cnp(struct pacer *pacer, time_ps now);
void pacer_on_loss(struct pacer *pacer, time_ps now, enum rocemu_cc_loss kind);
