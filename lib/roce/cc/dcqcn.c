/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The DCQCN reaction point. The presets differ only in their parameters.
 *
 * Alpha has no timer: it is worked out when it is needed. The rate and the target are whole bits a
 * second, so skipping many increases gives exactly what taking them one by one does.
 */

#include <math.h>

#include "roce/cc/algorithms.h"

#define PARAM(name) (qp->port->params[DCQCN_##name])
#define PERIOD(name) cc_microseconds(PARAM(name##_period_us))

struct dcqcn {
	double alpha;
	time_ps alpha_at;    /* when its present period ends */
	time_ps decrease_at; /* no cut comes before this */
	time_ps increase_at; /* TIME_NEVER at line rate */
	uint64_t bytes;      /* since the byte counter last expired */
	uint16_t timer_stage, byte_stage;
	bool congested;
	bool notified; /* in alpha's present period */
	bool cut_pending;
};

/* By squaring, since pow() rounds differently from one C library to the next. */
static double power(double base, uint64_t exponent)
{
	double result = 1;

	for (; exponent; exponent >>= 1) {
		if (exponent & 1)
			result *= base;
		base = base < 1e-100 ? 0 : base * base;
	}
	return result;
}

static double rate_param(const struct rocemu_cc_qp *qp, double value)
{
	return floor(value * (PARAM(rates_in_percent) ? qp->port->line_rate_bps / 100 : 1e6) + 0.5);
}

static void set_rate(struct rocemu_cc_qp *qp, double rate)
{
	double least = fmax(rate_param(qp, PARAM(min_rate)), CC_MIN_RATE_BPS);

	qp->rate_bps = cc_clamp(floor(rate), least, qp->port->line_rate_bps);
}

static double raised_alpha(const struct rocemu_cc_qp *qp, double alpha)
{
	return (1 - PARAM(alpha_gain)) * alpha + PARAM(alpha_gain);
}

static void update_alpha(const struct rocemu_cc_qp *qp, struct dcqcn *state, time_ps now)
{
	if (now < state->alpha_at)
		return;

	uint64_t periods = (now - state->alpha_at) / PERIOD(alpha) + 1;

	state->alpha_at += periods * PERIOD(alpha);
	if (state->notified) {
		state->alpha = raised_alpha(qp, state->alpha);
		state->notified = false;
		periods--;
	}
	state->alpha *= power(1 - PARAM(alpha_gain), periods);
}

static void restart_increase(struct rocemu_cc_qp *qp, struct dcqcn *state, time_ps now)
{
	state->timer_stage = state->byte_stage = 0;
	state->bytes = 0;
	state->increase_at = now + PERIOD(increase);
	state->decrease_at = now + PERIOD(decrease);
}

static void decrease(struct rocemu_cc_qp *qp, struct dcqcn *state, time_ps now)
{
	update_alpha(qp, state, now);

	double cut = fmin(state->alpha * PARAM(decrease_gain), PARAM(max_decrease_percent) / 100);

	if (PARAM(clamp_target) || state->timer_stage || state->byte_stage)
		qp->target_bps = qp->rate_bps;
	set_rate(qp, qp->rate_bps * (1 - cut));
	state->cut_pending = false;
	restart_increase(qp, state, now);
}

static double target_step(const struct rocemu_cc_qp *qp, const struct dcqcn *state)
{
	double timer = state->timer_stage, threshold = PARAM(fast_recovery_steps);
	double bytes = PARAM(increase_bytes) ? state->byte_stage : timer;

	if (timer < threshold && bytes < threshold)
		return 0;
	if (timer > threshold && bytes > threshold)
		return rate_param(qp, PARAM(hyper_step));
	return rate_param(qp, PARAM(additive_step));
}

static void increase(struct rocemu_cc_qp *qp, struct dcqcn *state, uint16_t *stage)
{
	double line = qp->port->line_rate_bps;

	qp->target_bps = fmin(qp->target_bps + target_step(qp, state), line);
	set_rate(qp, ceil((qp->rate_bps + qp->target_bps) / 2));
	if (*stage <= PARAM(fast_recovery_steps))
		++*stage;
	if (qp->rate_bps < line)
		return;
	state->increase_at = TIME_NEVER;
	if (PARAM(forget_at_line_rate) && !state->cut_pending)
		state->congested = false;
}

/* Once the rate trails the target by a constant gap, each increase adds the same to both. */
static void skip_increases(struct rocemu_cc_qp *qp, struct dcqcn *state)
{
	if (state->increase_at > qp->quiet_until || state->cut_pending ||
	    state->timer_stage <= PARAM(fast_recovery_steps))
		return;

	double step = target_step(qp, state), gap = qp->target_bps - qp->rate_bps;
	uint64_t count = (qp->quiet_until - state->increase_at) / PERIOD(increase);

	if (floor((gap + step) / 2) != gap)
		return;
	if (step > 0) {
		uint64_t room = (uint64_t)(qp->port->line_rate_bps - qp->target_bps);

		count = MIN(count, room ? (room - 1) / (uint64_t)step : 0);
	}
	qp->target_bps += (double)count * step;
	qp->rate_bps += (double)count * step;
	state->increase_at += count * PERIOD(increase);
}

static void set_deadline(struct rocemu_cc_qp *qp, const struct dcqcn *state)
{
	qp->deadline =
		time_min(state->increase_at, state->cut_pending ? state->decrease_at : TIME_NEVER);
}

static void request_decrease(struct rocemu_cc_qp *qp, struct dcqcn *state, time_ps now)
{
	time_ps period = PERIOD(decrease);

	if (PARAM(decrease_on_tick) && period && state->decrease_at <= now)
		state->decrease_at += ((now - state->decrease_at) / period + 1) * period;
	if (state->decrease_at <= now)
		decrease(qp, state, now);
	else
		state->cut_pending = true;
}

static void first_cnp(struct rocemu_cc_qp *qp, struct dcqcn *state, time_ps now)
{
	*state = (struct dcqcn){
		.congested = true,
		.alpha = PARAM(initial_alpha),
		.alpha_at = now + PERIOD(alpha),
		.decrease_at = now,
		.increase_at = TIME_NEVER,
	};
	if (PARAM(first_cnp_percent)) {
		set_rate(qp, qp->port->line_rate_bps * PARAM(first_cnp_percent) / 100 + 0.5);
		if (PARAM(clamp_target) || PARAM(decrease_on_tick))
			qp->target_bps = qp->rate_bps;
		restart_increase(qp, state, now);
	}
	if (!PARAM(first_cnp_percent) || PARAM(decrease_on_tick))
		request_decrease(qp, state, now);
}

static void on_start(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct dcqcn *state = qp->state;

	(void)now;
	state->increase_at = TIME_NEVER;
	qp->target_bps = qp->rate_bps;
}

static void on_cnp(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct dcqcn *state = qp->state;

	if (state->congested) {
		update_alpha(qp, state, now);
		state->notified = !PARAM(alpha_per_cnp);
		request_decrease(qp, state, now);
	} else {
		first_cnp(qp, state, now);
	}
	if (PARAM(alpha_per_cnp)) {
		state->alpha = raised_alpha(qp, state->alpha);
		state->alpha_at = now + PERIOD(alpha);
	}
	set_deadline(qp, state);
}

static void on_send(struct rocemu_cc_qp *qp, uint64_t now, uint32_t wire_bytes)
{
	struct dcqcn *state = qp->state;

	(void)now;
	if (state->increase_at == TIME_NEVER || !PARAM(increase_bytes))
		return;
	state->bytes += wire_bytes;
	if ((double)state->bytes < PARAM(increase_bytes))
		return;
	state->bytes = 0;
	increase(qp, state, &state->byte_stage);
	set_deadline(qp, state);
}

static void on_timer(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct dcqcn *state = qp->state;

	if (state->increase_at <= now) {
		state->increase_at += PERIOD(increase);
		increase(qp, state, &state->timer_stage);
		skip_increases(qp, state);
	}
	if (state->cut_pending && state->decrease_at <= now)
		decrease(qp, state, now);
	set_deadline(qp, state);
}

static void on_sample(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct dcqcn copy = *(struct dcqcn *)qp->state;

	if (copy.congested)
		update_alpha(qp, &copy, now);
	qp->alpha = copy.congested ? copy.alpha : 0;
}

#define PARAM_ROW(name, ...) {#name, __VA_ARGS__},

const struct rocemu_cc dcqcn_algorithm = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct dcqcn),
	.name = "dcqcn",
	.params = (const struct rocemu_cc_param[]){DCQCN_PARAMS(PARAM_ROW){0}},
	.on_start = on_start,
	.on_send = on_send,
	.on_cnp = on_cnp,
	.on_timer = on_timer,
	.on_sample = on_sample,
};
