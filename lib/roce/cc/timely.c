/* SPDX-License-Identifier: BSD-3-Clause */
/* TIMELY (Mittal and others, SIGCOMM 2015): a rate that follows the gradient of the round trip. */

#include "roce/cc/algorithms.h"

#define PARAM(index) (qp->port->params[index])

enum {
	LOW_US,
	HIGH_US,
	MIN_RTT_US,
	GRADIENT_GAIN,
	BETA,
	STEP_PERCENT,
	HYPER_ROUNDS,
	HYPER_STEPS,
	MIN_RATE_PERCENT,
};

static const struct rocemu_cc_param params[] = {
	[LOW_US] = {"low_us", 50, 0, 1e6,
                    "While the round trip is shorter than this, the rate always rises."},
	[HIGH_US] = {"high_us", 500, 0.001, 1e6,
                     "While the round trip is longer than this, the rate always falls."},
	[MIN_RTT_US] = {"min_rtt_us", 20, 0.001, 1e6,
                        "The gradient is the smoothed difference between successive round trips, "
                        "divided by this time."},
	[GRADIENT_GAIN] =
		{"gradient_gain", 0.875, 0, 1,
                 "The latest difference between round trips has this weight in the gradient."},
	[BETA] = {"beta", 0.8, 0, 1,
                  "A cut of the rate is this gain times the gradient, or times the share of the "
                  "round trip that is above `high_us`."},
	[STEP_PERCENT] = {"step_percent", 0.1, 0, 100,
                          "The additive step is this share of line rate."},
	[HYPER_ROUNDS] = {"hyper_rounds", 5, 1, 1e6,
                          "After this many round trips in a row with no gradient above 0, the "
                          "increases become larger."},
	[HYPER_STEPS] = {"hyper_steps", 5, 1, 1e6, "Each larger increase adds this many steps."},
	[MIN_RATE_PERCENT] = {"min_rate_percent", 0.1, 0, 100,
                              "The rate never falls below this share of line rate."},
	{0},
};

struct timely {
	double rtt_us;        /* 0 before the first */
	double difference_us; /* between round trips, smoothed */
	uint64_t falling_rounds;
};

static double gradient(const struct rocemu_cc_qp *qp)
{
	const struct timely *state = qp->state;

	return state->difference_us / PARAM(MIN_RTT_US);
}

static double next_rate(const struct rocemu_cc_qp *qp)
{
	const struct timely *state = qp->state;
	double step = qp->port->line_rate_bps * PARAM(STEP_PERCENT) / 100;

	if (state->rtt_us < PARAM(LOW_US))
		return qp->rate_bps + step;
	if (state->rtt_us > PARAM(HIGH_US))
		return qp->rate_bps * (1 - PARAM(BETA) * (1 - PARAM(HIGH_US) / state->rtt_us));
	if (gradient(qp) > 0)
		return qp->rate_bps * (1 - PARAM(BETA) * gradient(qp));
	if ((double)state->falling_rounds >= PARAM(HYPER_ROUNDS))
		step *= PARAM(HYPER_STEPS);
	return qp->rate_bps + step;
}

static void on_ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
{
	struct timely *state = qp->state;
	double line = qp->port->line_rate_bps, previous_us = state->rtt_us;

	(void)now;
	if (!ack->rtt)
		return;
	state->rtt_us = (double)ack->rtt / PS_PER_US;
	if (!previous_us)
		return;
	state->difference_us +=
		PARAM(GRADIENT_GAIN) * (state->rtt_us - previous_us - state->difference_us);
	state->falling_rounds = state->difference_us > 0 ? 0 : state->falling_rounds + 1;
	qp->rate_bps = cc_clamp(next_rate(qp), line * PARAM(MIN_RATE_PERCENT) / 100, line);
}

static void on_series(const struct rocemu_cc_qp *qp, uint64_t now, double *values)
{
	(void)now;
	values[0] = gradient(qp);
}

const struct rocemu_cc timely_algorithm = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct timely),
	.name = "timely",
	.params = params,
	.on_ack = on_ack,
	.series = {"gradient"},
	.on_series = on_series,
};
