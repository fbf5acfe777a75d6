/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A congestion-control plug-in: each CNP cuts the rate, and a timer raises it again.
 *
 *   cc -O2 -shared -fPIC -o aimd.so aimd.c
 *   rocemu bench gather --cc ./aimd.so
 */

#include <rocemu/cc.h>

enum {
	KEPT_SHARE,
	STEP_PERCENT,
	PERIOD_US
};

static const struct rocemu_cc_param params[] = {
	[KEPT_SHARE] = {"kept_share", 0.7, 0.01, 1, "of the rate, after a cut"},
	[STEP_PERCENT] = {"step_percent", 0.5, 0.001, 100, "of line rate, added each period"},
	[PERIOD_US] = {"period_us", 50, 1, 1e6, "between increases, and at least between cuts"},
	{0},
};

struct aimd {
	uint64_t next_cut;
};

static uint64_t period(const struct rocemu_cc_qp *qp)
{
	return (uint64_t)(qp->port->params[PERIOD_US] * 1e6);
}

static void on_cnp(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct aimd *state = qp->state;

	if (now < state->next_cut)
		return;
	qp->rate_bps *= qp->port->params[KEPT_SHARE];
	qp->deadline = state->next_cut = now + period(qp);
}

static void on_timer(struct rocemu_cc_qp *qp, uint64_t now)
{
	double line = qp->port->line_rate_bps;

	qp->rate_bps += line * qp->port->params[STEP_PERCENT] / 100;
	if (qp->rate_bps < line)
		qp->deadline = now + period(qp);
	else
		qp->rate_bps = line;
}

const struct rocemu_cc rocemu_cc_plugin = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct aimd),
	.name = "aimd",
	.params = params,
	.on_cnp = on_cnp,
	.on_timer = on_timer,
};
