/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Swift (Kumar and others, SIGCOMM 2020): a window that follows the round-trip time. An emulated
 * NIC has no host delay, so there is only the fabric's window.
 */

#include <math.h>

#include "roce/cc/algorithms.h"

#define PARAM(index) (qp->port->params[index])

enum {
	BASE_TARGET_US,
	SCALING_RANGE_US,
	SCALING_MIN_FRAMES,
	SCALING_MAX_FRAMES,
	INCREASE_FRAMES,
	BETA,
	MAX_DECREASE_PERCENT,
	MIN_WINDOW_FRAMES,
	INITIAL_WINDOW_US,
	RESET_TIMEOUTS,
};

static const struct rocemu_cc_param params[] = {
	[BASE_TARGET_US] = {"base_target_us", 25, 0.001, 1e6,
                            "The algorithm aims for this round trip."},
	[SCALING_RANGE_US] = {"scaling_range_us", 25, 0, 1e6,
                              "A small window adds up to this much to the target, in proportion to "
                              "1 / sqrt(window)."},
	[SCALING_MIN_FRAMES] =
		{"scaling_min_frames", 0.1, 0.001, 1,
                 "At this window, all of `scaling_range_us` is added to the target."},
	[SCALING_MAX_FRAMES] =
		{"scaling_max_frames", 100, 2, 1e6,
                 "At this window, none of `scaling_range_us` is added to the target."},
	[INCREASE_FRAMES] =
		{"increase_frames", 1, 0, 1e6,
                 "Each round trip below the target adds this many frames to the window."},
	[BETA] = {"beta", 0.8, 0, 1,
                  "A cut of the window is this gain times the share of the delay that is above the "
                  "target."},
	[MAX_DECREASE_PERCENT] = {"max_decrease_percent", 50, 0, 100,
                                  "One cut takes at most this share off the window, and a loss "
                                  "takes exactly this share."},
	[MIN_WINDOW_FRAMES] = {"min_window_frames", 0.01, 0.0001, 1e6,
                               "The window never falls below this many frames."},
	[INITIAL_WINDOW_US] =
		{"initial_window_us", 20, 0.001, 1e6,
                 "The first window is what the port sends in this time at line rate."},
	[RESET_TIMEOUTS] =
		{"reset_timeouts", 5, 1, 255,
                 "After this many time-outs in a row, the window falls to `min_window_frames`."},
	{0},
};

struct swift {
	double window; /* frames */
	time_ps rtt;
	time_ps cut_at; /* 0 before the first cut */
	uint32_t timeouts;
};

/* Less than one frame in flight is had by pacing. */
static void set_window(struct rocemu_cc_qp *qp, double frames)
{
	struct swift *state = qp->state;
	double mtu = qp->port->mtu_bytes;
	double most = cc_window_limit(qp, PARAM(INITIAL_WINDOW_US), state->rtt) / mtu;

	state->window = fmax(fmin(frames, most), PARAM(MIN_WINDOW_FRAMES));
	qp->window_bytes = (uint64_t)(fmax(state->window, 1) * mtu);
	qp->rate_bps = qp->port->line_rate_bps;
	if (state->window < 1 && state->rtt)
		qp->rate_bps = cc_clamp(state->window * mtu * 8 * PS_PER_S / (double)state->rtt,
		                        CC_MIN_RATE_BPS, qp->rate_bps);
}

/* Many flows make a longer queue and have smaller windows, so the target grows as 1 / sqrt(w). */
static double target_delay(const struct rocemu_cc_qp *qp, double window)
{
	double none = 1 / sqrt(PARAM(SCALING_MAX_FRAMES));
	double all = 1 / sqrt(PARAM(SCALING_MIN_FRAMES));
	double share = cc_clamp((1 / sqrt(window) - none) / (all - none), 0, 1);

	return (PARAM(BASE_TARGET_US) + share * PARAM(SCALING_RANGE_US)) * PS_PER_US;
}

/* At most once a round trip. */
static void cut(struct rocemu_cc_qp *qp, time_ps now, double share)
{
	struct swift *state = qp->state;

	if (state->cut_at && now - state->cut_at < state->rtt)
		return;
	state->cut_at = now;
	set_window(qp, state->window * (1 - fmin(share, PARAM(MAX_DECREASE_PERCENT) / 100)));
}

static void on_start(struct rocemu_cc_qp *qp, uint64_t now)
{
	(void)now;
	set_window(qp, INFINITY);
}

static void on_ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
{
	struct swift *state = qp->state;

	state->timeouts = 0;
	if (ack->rtt)
		state->rtt = ack->rtt;

	double delay = (double)state->rtt, target = target_delay(qp, state->window);
	double frames = (double)ack->acked_frames;

	if (delay < target)
		set_window(qp, state->window +
		                       PARAM(INCREASE_FRAMES) * frames / fmax(state->window, 1));
	else if (ack->rtt)
		cut(qp, now, PARAM(BETA) * (delay - target) / delay);
}

static void on_loss(struct rocemu_cc_qp *qp, uint64_t now, enum rocemu_cc_loss kind)
{
	struct swift *state = qp->state;

	state->timeouts = kind == ROCEMU_CC_LOSS_TIMEOUT ? state->timeouts + 1 : 0;
	if (state->timeouts >= PARAM(RESET_TIMEOUTS))
		set_window(qp, 0);
	else
		cut(qp, now, 1);
}

const struct rocemu_cc swift_algorithm = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct swift),
	.name = "swift",
	.params = params,
	.on_start = on_start,
	.on_ack = on_ack,
	.on_loss = on_loss,
};
