/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * HPCC (Li and others, SIGCOMM 2019): a rate and a window that keep the busiest link of the path
 * just below full, by what the switches report in each ACK.
 */

#include <math.h>

#include "roce/cc/algorithms.h"

#define PARAM(index) (qp->port->params[index])

enum {
	TARGET_PERCENT,
	MAX_STAGE,
	STEP_PERCENT,
	MIN_RATE_PERCENT,
	VARIABLE_WINDOW,
	FAST_REACT,
};

static const struct rocemu_cc_param params[] = {
	[TARGET_PERCENT] = {"target_percent", 95, 1, 100,
                            "The algorithm aims for this load, eta, on the busiest link. In the "
                            "ns-3 RDMA model it is `TargetUtil`."},
	[MAX_STAGE] = {"max_stage", 5, 0, 255,
                       "While the load is below the target, this many rounds in a row only add the "
                       "step. In the ns-3 RDMA model it is `MiThresh`."},
	[STEP_PERCENT] = {"step_percent", 0.04, 0, 100,
                          "The additive step is this share of line rate. In the ns-3 RDMA model it "
                          "is `RateAI`."},
	[MIN_RATE_PERCENT] = {"min_rate_percent", 0.1, 0.0001, 100,
                              "The rate never falls below this share of line rate. In the ns-3 "
                              "RDMA model it is `MinRate`."},
	[VARIABLE_WINDOW] = {"variable_window", 1, 0, 1,
                             "With 1, the window follows the rate. With 0, it stays the window of "
                             "line rate. In the ns-3 RDMA model it is `VarWin`."},
	[FAST_REACT] = {"fast_react", 1, 0, 1,
                        "With 1, every ACK sets the rate. With 0, only one ACK in each round trip "
                        "does. In the ns-3 RDMA model it is `FastReact`."},
	{0},
};

struct report {
	uint32_t time_ns, wire_bytes, queue_bytes;
};

struct hpcc {
	double reference_bps; /* the rate as the round trip began */
	double load;          /* U: of the busiest hop, smoothed over a base round trip */
	uint16_t stage;
	/* What the last ACK reported. */
	uint16_t hop_count;
	uint32_t path;
	time_ps reported_at;
	struct report hops[ROCEMU_CC_MAX_HOPS];
};

/* The window is what the rate sends in a base round trip, up to a whole frame. */
static void set_rate(struct rocemu_cc_qp *qp, double bps)
{
	double line = qp->port->line_rate_bps, mtu = qp->port->mtu_bytes;

	qp->rate_bps = cc_clamp(bps, line * PARAM(MIN_RATE_PERCENT) / 100, line);

	double bytes = (PARAM(VARIABLE_WINDOW) ? qp->rate_bps : line) / 8 *
	               (double)qp->port->base_rtt / PS_PER_S;

	qp->window_bytes = (uint64_t)(fmax(ceil(bytes / mtu), 1) * mtu);
}

static void on_start(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct hpcc *state = qp->state;

	(void)now;
	state->load = 1;
	set_rate(qp, qp->port->line_rate_bps);
	qp->target_bps = state->reference_bps = qp->rate_bps;
}

/* Take in the load since the last report. False if the two cannot be compared. */
static bool measure(struct rocemu_cc_qp *qp, time_ps now, const struct rocemu_cc_ack *ack)
{
	struct hpcc *state = qp->state;
	double base_rtt = (double)qp->port->base_rtt / PS_PER_S, most = 0, weight = 0;
	double since = (double)(now - state->reported_at) / PS_PER_S;

	if (ack->path != state->path || ack->hop_count != state->hop_count)
		return false;
	for (uint32_t i = 0; i < ack->hop_count; i++) {
		const struct rocemu_cc_hop *hop = &ack->hops[i];
		const struct report *before = &state->hops[i];
		double interval = (int32_t)(hop->time_ns - before->time_ns) / 1e9;
		double capacity = hop->speed_bps / 8;

		/* After so long a silence, the hop's clock or count may have gone round. */
		if (interval <= 0 || since * fmax(capacity, 1e9) >= INT32_MAX)
			return false;

		double load =
			(hop->wire_bytes - before->wire_bytes) / (capacity * interval) +
			(double)MIN(hop->queue_bytes, before->queue_bytes) / (capacity * base_rtt);

		if (load > most) {
			most = load;
			weight = fmin(interval / base_rtt, 1);
		}
	}
	state->load += weight * (most - state->load);
	return true;
}

/* Every ACK sets the rate from the reference, so that one queue is not answered many times over. */
static void react(struct rocemu_cc_qp *qp, bool ends_round)
{
	struct hpcc *state = qp->state;
	double excess = state->load / (PARAM(TARGET_PERCENT) / 100);
	bool scales = excess >= 1 || state->stage >= PARAM(MAX_STAGE);

	set_rate(qp, state->reference_bps / (scales ? excess : 1) +
	                     qp->port->line_rate_bps * PARAM(STEP_PERCENT) / 100);
	if (!ends_round)
		return;
	qp->target_bps = state->reference_bps = qp->rate_bps;
	state->stage = scales ? 0 : state->stage + 1;
}

static void on_ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
{
	struct hpcc *state = qp->state;

	if (!ack->hop_count || (state->hop_count && !ack->rtt && !PARAM(FAST_REACT)))
		return;
	if (measure(qp, now, ack))
		react(qp, ack->rtt);
	state->path = ack->path;
	state->hop_count = (uint16_t)ack->hop_count;
	state->reported_at = now;
	for (uint32_t i = 0; i < ack->hop_count; i++)
		state->hops[i] = (struct report){ack->hops[i].time_ns, ack->hops[i].wire_bytes,
		                                 (uint32_t)ack->hops[i].queue_bytes};
}

static void on_series(const struct rocemu_cc_qp *qp, uint64_t now, double *values)
{
	const struct hpcc *state = qp->state;

	(void)now;
	if (state->hop_count)
		values[0] = state->load;
}

const struct rocemu_cc hpcc_algorithm = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct hpcc),
	.name = "hpcc",
	.params = params,
	.on_start = on_start,
	.on_ack = on_ack,
	.needs = ROCEMU_CC_BASE_RTT | ROCEMU_CC_TELEMETRY,
	.series = {"load"},
	.on_series = on_series,
};
