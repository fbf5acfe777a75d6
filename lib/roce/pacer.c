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

static inline const struct rocemu_cc *algorithm_of(const struct pacer *pacer)
{
	return pacer_profile(pacer)->algorithm;
}

static inline void report_sent(struct pacer *pacer, time_ps last_start)
{
	uint32_t bytes = pacer->unreported_bytes;

	pacer->unreported_bytes = pacer->unreported_frames = 0;
	if (!bytes || !algorithm_of(pacer)->on_send)
		return;
	pacer->now = time_max(pacer->now, last_start);
	algorithm_of(pacer)->on_send(&pacer->cc, pacer->now - pacer->clock_lag, bytes);
	apply(pacer);
}

/* The time to give a callback: all before it has been told, and it never goes back. */
static inline time_ps advance(struct pacer *pacer, time_ps now)
{
	report_sent(pacer, pacer->spent_from);
	pacer_catch_up(pacer, now);
	pacer->now = time_max(pacer->now, now);
	return pacer->now - pacer->clock_lag;
}

void pacer_init(struct pacer *pacer, const struct pacer_profile *profile, void *state)
{
	/* The deadline of 0 brings the first event to pacer_run_timers(). */
	*pacer = (struct pacer){
		.hears_acks = profile->algorithm->on_ack != NULL,
		.cc = {.port = &profile->port,
	               .state = state,
	               .rate_bps = profile->port.line_rate_bps},
	};
	apply(pacer);
}

void pacer_restart(struct pacer *pacer, time_ps now)
{
	const struct rocemu_cc *algorithm = algorithm_of(pacer);
	struct rocemu_cc_qp *cc = &pacer->cc;

	memset(cc->state, 0, algorithm->state_size);
	cc->rate_bps = cc->port->line_rate_bps;
	cc->window_bytes = 0;
	cc->deadline = ROCEMU_CC_NEVER;
	cc->target_bps = cc->alpha = NAN;
	pacer->unreported_bytes = pacer->unreported_frames = 0;
	pacer->started = true;
	pacer->now = time_max(pacer->now, now);
	if (algorithm->on_start)
		algorithm->on_start(cc, pacer->now - pacer->clock_lag);
	apply(pacer);
}

void pacer_limit(struct pacer *pacer, double bps)
{
	report_sent(pacer, pacer->spent_from);
	pacer->limit_bps = bps;
	apply_rate(pacer);
}

void pacer_run_timers(struct pacer *pacer, time_ps now)
{
	if (!pacer->started)
		pacer_restart(pacer, now);
	report_sent(pacer, pacer->spent_from);
	pacer->now = time_max(pacer->now, now);
	cc_catch_up(algorithm_of(pacer), &pacer->cc, now - pacer->clock_lag);
	apply(pacer);
}

void pacer_stop_clock(struct pacer *pacer, time_ps from, time_ps to)
{
	advance(pacer, from);
	if (to <= pacer->now)
		return;
	pacer->clock_lag += to - pacer->now;
	pacer->now = to;
}

void pacer_resume(struct pacer *pacer, time_ps now)
{
	report_sent(pacer, pacer->spent_from);
	pacer_catch_up(pacer, now);
	if (pacer_due(pacer) < now) {
		pacer->spent_from = now;
		pacer->spent_bytes = 0;
	}
}

/* The state is put back in place, as a plug-in's may hold pointers into itself. */
struct cc_sample pacer_sample(struct pacer *pacer, time_ps now)
{
	const struct rocemu_cc *algorithm = algorithm_of(pacer);
	const struct pacer saved = *pacer;
	uint8_t saved_state[ROCEMU_CC_MAX_STATE_SIZE];

	memcpy(saved_state, saved.cc.state, algorithm->state_size);
	now = advance(pacer, now);
	if (algorithm->on_sample)
		algorithm->on_sample(&pacer->cc, now);

	struct cc_sample sample = cc_sample_absent();

	sample.rate_bps = pacer_rate(pacer);
	sample.target_bps = pacer->cc.target_bps;
	sample.alpha = pacer->cc.alpha;
	if (pacer->window < NO_WINDOW)
		sample.window_bytes = (double)pacer->window * pacer->cc.port->mtu_bytes;
	if (cc_series_name(algorithm, 0))
		algorithm->on_series(&pacer->cc, now, sample.series);
	memcpy(saved.cc.state, saved_state, algorithm->state_size);
	*pacer = saved;
	return sample;
}

time_ps pacer_wake(const struct pacer *pacer)
{
	return time_min(pacer_due(pacer),
	                time_max(pacer_deadline(pacer), pacer->now + MIN_WAKE_INTERVAL));
}

void pacer_on_send(struct pacer *pacer, time_ps last_start, unsigned frames, uint32_t wire_bytes,
                   bool has_more)
{
	pacer->unreported_bytes += wire_bytes;
	pacer->unreported_frames += frames;
	if (pacer->gap) {
		time_ps credit = time_for_bytes(
			pacer->gap, (uint64_t)pacer_profile(pacer)->catch_up_frames * wire_bytes);

		pacer->spent_from =
			time_max(pacer_due(pacer), last_start - time_min(last_start, credit));
		pacer->spent_bytes = wire_bytes;
	} else {
		pacer->spent_from = time_max(pacer->spent_from, last_start);
		pacer->spent_bytes = 0;
		if (has_more && pacer->unreported_frames < REPORT_FRAMES)
			return;
	}
	report_sent(pacer, last_start);
}

void pacer_on_ack(struct pacer *pacer, time_ps now, struct rocemu_cc_ack *ack)
{
	if (algorithm_of(pacer)->version == 1)
		ack->acked_bytes = ack->acked_frames * pacer->cc.port->mtu_bytes;
	algorithm_of(pacer)->on_ack(&pacer->cc, advance(pacer, now), ack);
	apply(pacer);
}

void pacer_on_cnp(struct pacer *pacer, time_ps now)
{
	if (algorithm_of(pacer)->on_cnp) {
		algorithm_of(pacer)->on_cnp(&pacer->cc, advance(pacer, now));
		apply(pacer);
	}
}

bool pacer_on_frame_lost(struct pacer *pacer, time_ps now, const struct rocemu_cc_lost_frame *lost)
{
	const struct rocemu_cc *algorithm = algorithm_of(pacer);

	if (algorithm->version < 2 || !algorithm->on_frame_lost)
		return false;
	algorithm->on_frame_lost(&pacer->cc, advance(pacer, now), lost);
	apply(pacer);
	return true;
}

void pacer_on_loss(struct pacer *pacer, time_ps now, enum rocemu_cc_loss kind)
{
	if (algorithm_of(pacer)->on_loss) {
		algorithm_of(pacer)->on_loss(&pacer->cc, advance(pacer, now), kind);
		apply(pacer);
	}
}
