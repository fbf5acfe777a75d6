/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/pacer.h"

#include <math.h>
#include <string.h>

#define MIN_WAKE_INTERVAL (10 * PS_PER_US)

static void apply_rate(struct pacer *pacer)
{
	double line = pacer->cc.port->line_rate_bps;
	double rate = pacer->cc.rate_bps;

	/* Written so that NaN becomes the least rate. */
	rate = rate >= line ? line : (rate > CC_MIN_RATE_BPS ? rate : CC_MIN_RATE_BPS);
	pacer->cc.rate_bps = pacer->applied_bps = rate;
	if (pacer->limit_bps > 0 && pacer->limit_bps < rate)
		rate = MAX(pacer->limit_bps, CC_MIN_RATE_BPS);
	pacer->gap = rate < line ? byte_time_at(rate) : 0;
}

/* Take up what a callback changed. */
static inline void apply(struct pacer *pacer)
{
	uint64_t window = pacer->cc.window_bytes;

	if (pacer->cc.rate_bps != pacer->applied_bps)
		apply_rate(pacer);
	pacer->window = window ? (uint32_t)CLAMP(window / pacer->cc.port->mtu_bytes, 1, NO_WINDOW)
	                       : NO_WINDOW;
}

/* The time to give a callback: timers have run, and it is never earlier than the last. */
static inline time_ps advance(struct pacer *pacer, time_ps now)
{
	pacer_catch_up(pacer, now);
	return pacer->now = time_max(pacer->now, now);
}

void pacer_init(struct pacer *pacer, const struct rocemu_cc *algorithm,
                const struct rocemu_cc_port *port, void *state)
{
	*pacer = (struct pacer){.algorithm = algorithm, .cc = {.port = port, .state = state}};
	pacer_restart(pacer, 0);
}

void pacer_restart(struct pacer *pacer, time_ps now)
{
	struct rocemu_cc_qp *cc = &pacer->cc;

	memset(cc->state, 0, pacer->algorithm->state_size);
	cc->rate_bps = cc->port->line_rate_bps;
	cc->window_bytes = 0;
	cc->deadline = ROCEMU_CC_NEVER;
	cc->target_bps = cc->alpha = NAN;
	if (pacer->algorithm->on_start)
		pacer->algorithm->on_start(cc, advance(pacer, now));
	apply(pacer);
}

void pacer_limit(struct pacer *pacer, double bps)
{
	pacer->limit_bps = bps;
	apply_rate(pacer);
}

void pacer_run_timers(struct pacer *pacer, time_ps now)
{
	pacer->now = time_max(pacer->now, now);
	cc_catch_up(pacer->algorithm, &pacer->cc, now);
	apply(pacer);
}

double pacer_sample(struct pacer *pacer, time_ps now)
{
	now = advance(pacer, now);
	if (pacer->algorithm->on_sample)
		pacer->algorithm->on_sample(&pacer->cc, now);
	return pacer->limit_bps > 0 ? MIN(pacer->limit_bps, pacer->applied_bps)
	                            : pacer->applied_bps;
}

time_ps pacer_wake(const struct pacer *pacer)
{
	return time_min(pacer_due(pacer),
	                time_max(pacer->cc.deadline, pacer->now + MIN_WAKE_INTERVAL));
}

void pacer_on_send(struct pacer *pacer, time_ps start, uint32_t wire_bytes)
{
	/* A QP that had to wait for its turn on the line may make up for it, within that turn. */
	time_ps credit = time_for_bytes(pacer->gap, (uint64_t)TURN_FRAMES * wire_bytes);

	pacer->spent_from = time_max(pacer_due(pacer), start - time_min(start, credit));
	pacer->spent_bytes = pacer->gap ? wire_bytes : 0;
	if (pacer->algorithm->on_send) {
		pacer->algorithm->on_send(&pacer->cc, advance(pacer, start), wire_bytes);
		apply(pacer);
	}
}

void pacer_on_ack(struct pacer *pacer, time_ps now, uint64_t frames, time_ps rtt)
{
	if (pacer->algorithm->on_ack) {
		struct rocemu_cc_ack ack = {frames * pacer->cc.port->mtu_bytes, rtt};

		pacer->algorithm->on_ack(&pacer->cc, advance(pacer, now), &ack);
		apply(pacer);
	}
}

void pacer_on_cnp(struct pacer *pacer, time_ps now)
{
	if (pacer->algorithm->on_cnp) {
		pacer->algorithm->on_cnp(&pacer->cc, advance(pacer, now));
		apply(pacer);
	}
}

void pacer_on_loss(struct pacer *pacer, time_ps now, enum rocemu_cc_loss kind)
{
	if (pacer->algorithm->on_loss) {
		pacer->algorithm->on_loss(&pacer->cc, advance(pacer, now), kind);
		apply(pacer);
	}
}
