/* SPDX-License-Identifier: BSD-3-Clause */
/* DCTCP (RFC 8257), with one CNP for each marked frame in place of the ECN-Echo flag. */

#include <math.h>

#include "roce/cc/algorithms.h"

enum {
	ALPHA_GAIN,
	INITIAL_ALPHA,
	INITIAL_WINDOW_US,
	INCREASE_FRAMES,
	CNP_INTERVAL_US
};

static const struct rocemu_cc_param params[] = {
	[ALPHA_GAIN] = {"alpha_gain", 1.0 / 16, 0, 1,
                        "The latest round trip has this weight, g, in alpha, the estimate of the "
                        "marked share."},
	[INITIAL_ALPHA] = {"initial_alpha", 1, 0, 1, "Alpha has this value at the start."},
	[INITIAL_WINDOW_US] =
		{"initial_window_us", 20, 0.001, 1e6,
                 "The first window is what the port sends in this time at line rate."},
	[INCREASE_FRAMES] = {"increase_frames", 1, 0, 1e6,
                             "Each round trip adds this many frames to the window."},
	[CNP_INTERVAL_US] = {CNP_INTERVAL_PARAM, 0, 0, CC_MAX_PERIOD_US,
                             "A receiver sends at most one CNP for each QP in this time. Above 0, "
                             "alpha falls short of the marked share."},
	{0},
};

struct dctcp {
	double window; /* bytes */
	time_ps rtt;
	/* A round lasts until the window with which it began has been acknowledged. */
	uint64_t round_bytes, acked_bytes, marked_bytes;
	uint64_t recovery_bytes; /* still to be acknowledged before the next cut */
	bool slow_start;
};

static void set_window(struct rocemu_cc_qp *qp, double window)
{
	struct dctcp *state = qp->state;

	window = fmin(window, cc_window_limit(qp, qp->port->params[INITIAL_WINDOW_US], state->rtt));
	state->window = fmax(window, qp->port->mtu_bytes);
	qp->window_bytes = (uint64_t)state->window;
}

static void cut(struct rocemu_cc_qp *qp, double share)
{
	struct dctcp *state = qp->state;

	if (state->recovery_bytes)
		return;
	state->recovery_bytes = qp->window_bytes;
	state->slow_start = false;
	set_window(qp, state->window * (1 - share));
}

static void on_start(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct dctcp *state = qp->state;

	(void)now;
	set_window(qp, INFINITY);
	state->round_bytes = qp->window_bytes;
	state->slow_start = true;
	qp->alpha = qp->port->params[INITIAL_ALPHA];
}

static void end_round(struct rocemu_cc_qp *qp, struct dctcp *state)
{
	double gain = qp->port->params[ALPHA_GAIN];
	double marked = fmin((double)state->marked_bytes / (double)state->acked_bytes, 1);

	qp->alpha = (1 - gain) * qp->alpha + gain * marked;
	/* Arithmetic on subnormal numbers is slow. */
	if (qp->alpha < 1e-100)
		qp->alpha = 0;
	state->round_bytes = qp->window_bytes;
	state->acked_bytes = state->marked_bytes = 0;
}

static void on_ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
{
	struct dctcp *state = qp->state;
	double step = qp->port->params[INCREASE_FRAMES] * qp->port->mtu_bytes;
	double growth = state->slow_start ? 1 : step / state->window;
	/* The window and the marks count frames as full, so this does too. */
	uint64_t acked = ack->acked_frames * qp->port->mtu_bytes;

	(void)now;
	if (ack->rtt)
		state->rtt = ack->rtt;
	if (state->recovery_bytes)
		state->recovery_bytes -= MIN(state->recovery_bytes, acked);
	else
		set_window(qp, state->window + growth * (double)acked);
	state->acked_bytes += acked;
	if (state->acked_bytes >= state->round_bytes)
		end_round(qp, state);
}

static void on_cnp(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct dctcp *state = qp->state;

	(void)now;
	state->marked_bytes += qp->port->mtu_bytes;
	cut(qp, qp->alpha / 2);
}

static void on_loss(struct rocemu_cc_qp *qp, uint64_t now, enum rocemu_cc_loss kind)
{
	(void)now;
	cut(qp, 0.5);
	if (kind == ROCEMU_CC_LOSS_TIMEOUT) {
		struct dctcp *state = qp->state;

		state->recovery_bytes = 0;
		set_window(qp, 0);
	}
}

const struct rocemu_cc dctcp_algorithm = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct dctcp),
	.name = "dctcp",
	.params = params,
	.on_start = on_start,
	.on_ack = on_ack,
	.on_cnp = on_cnp,
	.on_loss = on_loss,
};
