/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A congestion-control plug-in for version 2 of the interface: a window that grows while each ACK's
 * round trip is within a target of the idle one, and shrinks with the excess.
 *
 *   cc -O2 -shared -fPIC -o delay.so delay.c
 *   rocemu bench gather --cc ./delay.so
 */

#include <rocemu/cc.h>

enum {
	TARGET_US,
	STEP_FRAMES,
	GAIN
};

static const struct rocemu_cc_param params[] = {
	[TARGET_US] = {"target_us", 1, 0, 1e6, "the queueing delay to aim for"},
	[STEP_FRAMES] = {"step_frames", 0.5, 0.001, 1000, "added to the window in a round trip"},
	[GAIN] = {"gain", 0.8, 0.001, 1, "the share of the excess delay to remove in a round trip"},
	{0},
};

struct delay {
	double window_bytes;
	double rtt_us;
};

static double target_rtt_us(const struct rocemu_cc_port *port)
{
	return (double)port->base_rtt / 1e6 + port->params[TARGET_US];
}

/* From one frame, up to what the line sends in the target round trip. */
static void set_window(struct rocemu_cc_qp *qp, double bytes)
{
	struct delay *state = qp->state;
	double least = qp->port->mtu_bytes;
	double most = qp->port->line_rate_bps / 8e6 * target_rtt_us(qp->port);

	bytes = bytes < most ? bytes : most;
	state->window_bytes = bytes > least ? bytes : least;
	qp->window_bytes = (uint64_t)state->window_bytes;
}

static void on_start(struct rocemu_cc_qp *qp, uint64_t now)
{
	(void)now;
	set_window(qp, 1e18);
}

/* Each ACK makes its own share of a round trip's change. */
static void on_ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
{
	struct delay *state = qp->state;
	const double *param = qp->port->params;

	(void)now;
	if (!ack->echo_rtt)
		return;
	state->rtt_us = (double)ack->echo_rtt / 1e6;

	double excess = 1 - target_rtt_us(qp->port) / state->rtt_us;
	double change = excess > 0 ? -param[GAIN] * excess
	                           : param[STEP_FRAMES] * qp->port->mtu_bytes / state->window_bytes;

	set_window(qp, state->window_bytes + change * (double)ack->acked_bytes);
}

static void on_series(const struct rocemu_cc_qp *qp, uint64_t now, double *values)
{
	const struct delay *state = qp->state;

	(void)now;
	if (state->rtt_us > 0)
		values[0] = state->rtt_us - (double)qp->port->base_rtt / 1e6;
}

const struct rocemu_cc rocemu_cc_plugin = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct delay),
	.name = "delay",
	.params = params,
	.on_start = on_start,
	.on_ack = on_ack,
	.needs = ROCEMU_CC_BASE_RTT | ROCEMU_CC_FEEDBACK,
	.series = {"queueing_us"},
	.on_series = on_series,
};
