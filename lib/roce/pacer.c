/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/pacer.h"

#include <math.h>
#include <string.h>

#define MIN_WAKE_INTERVAL (10 * PS_PER_US)

static void apply_rate(struct pacer *pacer)
{
	struct rate_control *control = pacer->control;
	double line = pacer->profile->port.line_rate_bps;
	double rate = control->cc.rate_bps;

	/* Written so that NaN becomes the least rate. */
	rate = rate >= line ? line : (rate > CC_MIN_RATE_BPS ? rate : CC_MIN_RATE_BPS);
	control->cc.rate_bps = control->applied_bps = rate;
	if (control->limit_bps > 0 && control->limit_bps < rate)
		rate = MAX(control->limit_bps, CC_MIN_RATE_BPS);
	pacer->gap = rate < line ? byte_time_at(rate) : 0;
}

/* Take up what a callback changed. */
static inline void apply(struct pacer *pacer)
{
	const struct rate_control *control = pacer->control;
	uint64_t window = control->cc.window_bytes;

	if (control->cc.rate_bps != control->applied_bps)
		apply_rate(pacer);
	pacer->window =
		window ? (uint32_t)CLAMP(window / pacer->profile->port.mtu_bytes, 1, NO_WINDOW)
		       : NO_WINDOW;
}

static inline const struct rocemu_cc *algorithm_of(const struct pacer *pacer)
{
	return pacer->profile->algorithm;
}

/* The time to give a callback, which never goes back. */
static inline time_ps set_clock(struct rate_control *control, time_ps now)
{
	control->now = time_max(control->now, now);
	return control->now - control->clock_lag;
}

static inline void report_sent(struct pacer *pacer, time_ps last_start)
{
	struct rate_control *control = pacer->control;
	uint32_t bytes = pacer->unreported_bytes;

	pacer->unreported_bytes = pacer->unreported_frames = 0;
	if (!control || !bytes || !algorithm_of(pacer)->on_send)
		return;
	algorithm_of(pacer)->on_send(&control->cc, set_clock(control, last_start), bytes);
	apply(pacer);
}

/* As set_clock(), once the algorithm has been told of all that came before. */
static inline time_ps advance(struct pacer *pacer, time_ps now)
{
	report_sent(pacer, pacer->spent_from);
	pacer_catch_up(pacer, now);
	return set_clock(pacer->control, now);
}

static void init_control(struct pacer *pacer, struct rate_control *control)
{
	const struct rocemu_cc_port *port = &pacer->profile->port;

	/* The deadline of 0 brings the first event to pacer_run_timers(). */
	*control = (struct rate_control){
		.cc = {.port = port, .state = control->state, .rate_bps = port->line_rate_bps},
		.applied_bps = port->line_rate_bps};
	pacer->control = control;
}

void pacer_init(struct pacer *pacer, const struct pacer_profile *profile,
                struct rate_control *control)
{
	*pacer = (struct pacer){.profile = profile,
	                        .window = NO_WINDOW,
	                        .hears_acks = profile->algorithm->on_ack != NULL};
	if (control)
		init_control(pacer, control);
}

void pacer_clear(struct pacer *pacer)
{
	if (pacer->owns_control)
		g_free(pacer->control);
}

/* The algorithm would have done nothing so far, so it starts with the last frame. */
static void need_control(struct pacer *pacer)
{
	if (pacer->control)
		return;
	init_control(pacer,
	             g_malloc(sizeof(struct rate_control) + algorithm_of(pacer)->state_size));
	pacer->owns_control = true;
	pacer_restart(pacer, pacer->spent_from);
}

void pacer_restart(struct pacer *pacer, time_ps now)
{
	const struct rocemu_cc *algorithm = algorithm_of(pacer);

	pacer->unreported_bytes = pacer->unreported_frames = 0;
	if (!pacer->control)
		return;

	struct rocemu_cc_qp *cc = &pacer->control->cc;

	memset(cc->state, 0, algorithm->state_size);
	cc->rate_bps = cc->port->line_rate_bps;
	cc->window_bytes = 0;
	cc->deadline = ROCEMU_CC_NEVER;
	cc->target_bps = cc->alpha = NAN;
	pacer->started = true;
	now = set_clock(pacer->control, now);
	if (algorithm->on_start)
		algorithm->on_start(cc, now);
	apply(pacer);
}

void pacer_limit(struct pacer *pacer, double bps)
{
	report_sent(pacer, pacer->spent_from);
	if (bps == pacer_ceiling(pacer))
		return;
	need_control(pacer);
	pacer->control->limit_bps = bps;
	apply_rate(pacer);
}

void pacer_run_timers(struct pacer *pacer, time_ps now)
{
	struct rate_control *control = pacer->control;

	if (!pacer->started)
		pacer_restart(pacer, now);
	report_sent(pacer, pacer->spent_from);
	set_clock(control, now);
	cc_catch_up(algorithm_of(pacer), &control->cc, now - control->clock_lag);
	apply(pacer);
}

void pacer_stop_clock(struct pacer *pacer, time_ps from, time_ps to)
{
	struct rate_control *control = pacer->control;

	if (!control)
		return;
	advance(pacer, from);
	if (to <= control->now)
		return;
	control->clock_lag += to - control->now;
	control->now = to;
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

static struct cc_sample take_sample(struct pacer *pacer, time_ps now)
{
	const struct rocemu_cc *algorithm = algorithm_of(pacer);
	struct rocemu_cc_qp *cc = &pacer->control->cc;
	struct cc_sample sample = cc_sample_absent();

	now = advance(pacer, now);
	if (algorithm->on_sample)
		algorithm->on_sample(cc, now);
	sample.rate_bps = pacer_rate(pacer);
	sample.target_bps = cc->target_bps;
	sample.alpha = cc->alpha;
	if (pacer->window < NO_WINDOW)
		sample.window_bytes = (double)pacer->window * cc->port->mtu_bytes;
	if (cc_series_name(algorithm, 0))
		algorithm->on_series(cc, now, sample.series);
	return sample;
}

/* The state is put back in place, as a plug-in's may hold pointers into itself. */
struct cc_sample pacer_sample(struct pacer *pacer, time_ps now)
{
	size_t bytes = sizeof(struct rate_control) + algorithm_of(pacer)->state_size;
	union rate_control_room spare;
	struct pacer copy = *pacer;

	if (!pacer->control) {
		pacer_init(&copy, pacer->profile, &spare.control);
		return take_sample(&copy, now);
	}
	memcpy(&spare, pacer->control, bytes);

	struct cc_sample sample = take_sample(&copy, now);

	memcpy(pacer->control, &spare, bytes);
	return sample;
}

time_ps pacer_wake(const struct pacer *pacer)
{
	if (!pacer->control)
		return pacer_due(pacer);
	return time_min(pacer_due(pacer),
	                time_max(pacer_deadline(pacer), pacer->control->now + MIN_WAKE_INTERVAL));
}

void pacer_on_send(struct pacer *pacer, time_ps last_start, unsigned frames, uint32_t wire_bytes,
                   bool has_more)
{
	pacer->unreported_bytes += wire_bytes;
	pacer->unreported_frames += frames;
	if (pacer->gap) {
		time_ps credit = time_for_bytes(
			pacer->gap, (uint64_t)pacer->profile->catch_up_frames * wire_bytes);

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
		ack->acked_bytes = ack->acked_frames * pacer->profile->port.mtu_bytes;
	algorithm_of(pacer)->on_ack(&pacer->control->cc, advance(pacer, now), ack);
	apply(pacer);
}

void pacer_on_cnp(struct pacer *pacer, time_ps now)
{
	if (algorithm_of(pacer)->on_cnp) {
		need_control(pacer);
		algorithm_of(pacer)->on_cnp(&pacer->control->cc, advance(pacer, now));
		apply(pacer);
	}
}

bool pacer_on_frame_lost(struct pacer *pacer, time_ps now, const struct rocemu_cc_lost_frame *lost)
{
	const struct rocemu_cc *algorithm = algorithm_of(pacer);

	if (algorithm->version < 2 || !algorithm->on_frame_lost)
		return false;
	algorithm->on_frame_lost(&pacer->control->cc, advance(pacer, now), lost);
	apply(pacer);
	return true;
}

void pacer_on_loss(struct pacer *pacer, time_ps now, enum rocemu_cc_loss kind)
{
	if (algorithm_of(pacer)->on_loss) {
		algorithm_of(pacer)->on_loss(&pacer->control->cc, advance(pacer, now), kind);
		apply(pacer);
	}
}
