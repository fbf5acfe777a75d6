/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One QP's congestion control, and the spacing of its frames that follows from it. */

#include "base/compiler.h"
#include "metrics/cc_sample.h"
#include "roce/cc/algorithms.h"
#include "roce/cc/cc.h"

/* Senders that compete for a line take turns of up to this many frames, much as hardware does. */
#define TURN_FRAMES 8

#define NO_WINDOW (UINT32_C(1) << 22) /* frames: PSNs in flight must stay comparable */

/* At line rate, the algorithm's on_send hears of up to this many frames at once. */
#define REPORT_FRAMES 64

/* Shared by the QPs of one port that have the same MTU. */
struct pacer_profile {
	struct rocemu_cc_port port;
	const struct rocemu_cc *algorithm;
	void *receivers_state; /* the `port_state` of an on_receive */
	uint8_t catch_up_frames;
};

/* The algorithm's part of a pacer, and the ceiling on its rate. */
struct rate_control {
	struct rocemu_cc_qp cc;
	time_ps now;       /* the latest time that the algorithm has seen */
	time_ps clock_lag; /* the algorithm's clock has stood still for this long */
	double applied_bps;
	double limit_bps;
	_Alignas(16) uint8_t state[];
};

/* Enough for any algorithm. */
union rate_control_room {
	struct rate_control control;
	uint8_t bytes[sizeof(struct rate_control) + ROCEMU_CC_MAX_STATE_SIZE];
};

struct pacer {
	const struct pacer_profile *profile;
	struct rate_control *control; /* NULL until it is needed */
	byte_time gap;                /* 0: at line rate */
	time_ps spent_from;           /* the next frame is due `spent_bytes` after this */
	uint32_t spent_bytes;
	uint32_t window; /* frames */
	uint32_t unreported_bytes;
	uint8_t unreported_frames; /* the last of which began at `spent_from` */
	bool started : 1, owns_control : 1;
	bool hears_acks;     /* the algorithm has an on_ack */
	bool takes_feedback; /* set by a transport that adds to what on_ack hears */
};

/* What a QP must set aside for its pacer. */
static inline size_t pacer_control_bytes(const struct cc_choice *cc)
{
	return cc_is_idle_until_cnp(cc->algorithm) ? 0 : sizeof(struct rate_control) + cc->qp_bytes;
}

/*
 * `control` has room for the algorithm's state. If that algorithm is idle until a CNP, `control`
 * may be NULL, and the first CNP or ceiling then allocates it. The algorithm starts with the first
 * event, so it makes no difference how long before that the QP was made.
 */
void pacer_init(struct pacer *pacer, const struct pacer_profile *profile,
                struct rate_control *control);
void pacer_clear(struct pacer *pacer);

static inline bool pacer_needs_acks(const struct pacer *pacer)
{
	return cc_needs_acks(pacer->profile->algorithm) || pacer->window < NO_WINDOW;
}

/* 0 is no limit. */
static inline uint64_t pacer_window_bytes(const struct pacer *pacer)
{
	return pacer->control ? pacer->control->cc.window_bytes : 0;
}

/* 0 if there is none. */
static inline double pacer_ceiling(const struct pacer *pacer)
{
	return pacer->control ? pacer->control->limit_bps : 0;
}

static inline double pacer_algorithms_rate(const struct pacer *pacer)
{
	return pacer->control ? pacer->control->applied_bps : pacer->profile->port.line_rate_bps;
}

/* The algorithm's rate, under any ceiling. */
static inline double pacer_rate(const struct pacer *pacer)
{
	double ceiling = pacer_ceiling(pacer), rate = pacer_algorithms_rate(pacer);

	return ceiling > 0 ? MIN(ceiling, rate) : rate;
}

/* Forget all congestion, as a fresh QP would. */
void pacer_restart(struct pacer *pacer, time_ps now);

/* A ceiling on the rate; 0 removes it. */
void pacer_limit(struct pacer *pacer, double bps);

void pacer_run_timers(struct pacer *pacer, time_ps now);

/* The algorithm's clock stands still from `from` to `to`, so that its state stays as it is. */
void pacer_stop_clock(struct pacer *pacer, time_ps from, time_ps to);

/* When the algorithm's timer expires, or TIME_NEVER. */
static inline time_ps pacer_deadline(const struct pacer *pacer)
{
	const struct rate_control *control = pacer->control;

	return control ? time_max(control->cc.deadline, control->cc.deadline + control->clock_lag)
	               : TIME_NEVER;
}

static inline void pacer_catch_up(struct pacer *pacer, time_ps now)
{
	if (pacer->control && pacer_deadline(pacer) <= now)
		pacer_run_timers(pacer, now);
}

static inline time_ps pacer_due(const struct pacer *pacer)
{
	return pacer->spent_from + time_for_bytes(pacer->gap, pacer->spent_bytes);
}

/* Whether congestion control, and not the line or a ceiling, sets the rate. */
static inline bool pacer_is_congested(const struct pacer *pacer)
{
	const struct rate_control *control = pacer->control;

	return pacer->gap &&
	       !(control->limit_bps > 0 && control->limit_bps <= control->applied_bps);
}

/* When to ask again: a slow QP's rate may rise long before its next frame is due. */
time_ps pacer_wake(const struct pacer *pacer);

/* Call when an idle QP is given work: time spent idle earns no burst. */
void pacer_resume(struct pacer *pacer, time_ps now);

/* How many frames may go back to back from `now`. */
static inline unsigned pacer_allowance(struct pacer *pacer, time_ps now)
{
	pacer_catch_up(pacer, now);
	if (!pacer->gap)
		return REPORT_FRAMES - pacer->unreported_frames;
	if (pacer_due(pacer) <= now)
		return 1;
	pacer->control->now = time_max(pacer->control->now, now);
	return 0;
}

/* As they would be at `now`. The pacer and the algorithm's state are left as they were. */
struct cc_sample pacer_sample(struct pacer *pacer, time_ps now);

/*
 * The last of the frames began at `last_start`. The algorithm hears the same however a run of
 * frames is cut into calls, if `has_more` is true for all but the one that ends the run.
 */
void pacer_on_send(struct pacer *pacer, time_ps last_start, unsigned frames, uint32_t wire_bytes,
                   bool has_more);

/* Only if it `hears_acks`. */
void pacer_on_ack(struct pacer *pacer, time_ps now, struct rocemu_cc_ack *ack);
void pacer_on_cnp(struct pacer *pacer, time_ps now);
/* False if the algorithm has no on_frame_lost. */
bool pacer_on_frame_lost(struct pacer *pacer, time_ps now, const struct rocemu_cc_lost_frame *lost);
void pacer_on_loss(struct pacer *pacer, time_ps now, enum rocemu_cc_loss kind);
