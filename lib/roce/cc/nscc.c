/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * NSCC, the sender-side congestion control of Ultra Ethernet and MRC. Marks say whether there is
 * congestion, and delay says how much. The constants are those of the consortium's uet-htsim.
 */

#include <math.h>

#include "roce/cc/algorithms.h"

enum {
	TARGET_DELAY_US,
	MAX_WINDOW_BDP,
	GAMMA,
	QUICK_ADAPT,
};

static const struct rocemu_cc_param params[] = {
	[TARGET_DELAY_US] = {"target_delay_us", 0, 0, 1e6,
                             "The algorithm aims for this queueing delay. With 0 it aims for the "
                             "base round trip, or for 0.75 of it if `fabric.trim` is on."},
	[MAX_WINDOW_BDP] = {"max_window_bdp", 1.5, 0.01, 1000,
                            "The first and largest window is this many bandwidth-delay products."},
	[GAMMA] = {"gamma", 0.8, 0, 1,
                   "A cut of the window is in proportion to the excess delay, times this gain."},
	[QUICK_ADAPT] = {"quick_adapt", 1, 0, 1,
                         "With 1, the window falls to what was really delivered after heavy loss "
                         "or delay. 0 turns that off."},
	{0},
};

/* The gains were tuned for 100 Gb/s and a round trip of 12 us, and scale from there. */
#define REFERENCE_BDP_BYTES 150000.0
#define REFERENCE_RTT (12.0 * PS_PER_US)
#define PROPORTIONAL_GAIN 4
#define FAIR_GAIN 5
#define ETA_GAIN 0.15
#define FAST_GAIN 0.25

#define HEADER_BYTES 64
#define DELAY_WEIGHT 0.0125
#define FAST_INCREASE_DELAY PS_PER_US
#define ADJUST_FRAMES 8
#define QUICK_ADAPT_TARGETS 4
#define QUICK_ADAPT_SHARE 0.125
#define PENALTY_SCALE 128

struct nscc {
	double window, max_window; /* bytes */
	double scale;              /* the BDP over the reference's */
	double target, mean_delay; /* ps */
	double pending_increase;   /* to be divided by the window */
	double saved_window;       /* from before the receiver's penalty, or 0 */
	time_ps least_rtt, last_decrease, last_adjustment;
	uint64_t unadjusted_bytes, undelayed_bytes;
	bool increases_fast;

	/* Quick adapt. */
	bool has_lost;
	time_ps period_end;
	uint64_t delivered_bytes; /* in the period */
	uint64_t ignored_bytes;   /* still to be accounted for before marks count again */
};

static double frame_bytes(const struct rocemu_cc_qp *qp)
{
	return qp->port->mtu_bytes + HEADER_BYTES;
}

static void set_window(struct rocemu_cc_qp *qp, double window)
{
	struct nscc *state = qp->state;

	state->window = cc_clamp(window, frame_bytes(qp), state->max_window);
	qp->window_bytes = (uint64_t)state->window;
}

static void take_least_rtt(struct rocemu_cc_qp *qp, time_ps rtt)
{
	struct nscc *state = qp->state;

	state->least_rtt = rtt;
	/* A poll core's luckiest round trip says little of how much it needs in flight. */
	if (qp->port->on_wall_clock)
		rtt = qp->port->base_rtt;
	state->max_window =
		fmax(qp->port->params[MAX_WINDOW_BDP] * cc_bytes_in(qp, rtt), frame_bytes(qp));
}

static void on_start(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct nscc *state = qp->state;
	const struct rocemu_cc_port *port = qp->port;

	state->scale = cc_bytes_in(qp, port->base_rtt) / REFERENCE_BDP_BYTES;
	state->target = port->params[TARGET_DELAY_US] > 0
	                        ? port->params[TARGET_DELAY_US] * PS_PER_US
	                        : (double)port->base_rtt * (port->trims ? 0.75 : 1);
	state->last_decrease = state->last_adjustment = now;
	take_least_rtt(qp, port->base_rtt);
	set_window(qp, state->max_window);
}

static void average_delay(struct nscc *state, double delay)
{
	state->mean_delay += DELAY_WEIGHT * (delay - state->mean_delay);
	/* Arithmetic on subnormal numbers is slow. */
	if (state->mean_delay < 1e-100)
		state->mean_delay = 0;
}

/* A delay without a mark was one path's, or is over, so it counts for little in the mean. */
static double sample_delay(struct rocemu_cc_qp *qp, time_ps rtt, bool marked)
{
	struct nscc *state = qp->state;

	if (!rtt)
		return state->mean_delay;
	if (rtt < state->least_rtt)
		take_least_rtt(qp, rtt);

	double delay = (double)(rtt - state->least_rtt);

	average_delay(state,
	              !marked && delay > state->target ? (double)state->least_rtt / 4 : delay);
	return delay;
}

/* True if it has set the window, or the news is from before it last did. */
static bool quick_adapt(struct rocemu_cc_qp *qp, uint64_t now, bool marked, double delay,
                        uint64_t in_flight_bytes)
{
	struct nscc *state = qp->state;
	bool takes_over = marked && state->ignored_bytes;

	if (!qp->port->params[QUICK_ADAPT])
		return false;
	if (!takes_over && now > state->period_end) {
		takes_over = state->period_end &&
		             (state->has_lost || delay > QUICK_ADAPT_TARGETS * state->target) &&
		             (double)state->delivered_bytes < QUICK_ADAPT_SHARE * state->max_window;
		if (takes_over) {
			set_window(qp, (double)state->delivered_bytes);
			state->ignored_bytes = in_flight_bytes;
			state->has_lost = false;
		}
		state->delivered_bytes = 0;
		state->period_end = now + state->least_rtt + (time_ps)state->target;
	}
	if (takes_over) {
		state->pending_increase = 0;
		state->unadjusted_bytes = 0;
	}
	return takes_over;
}

static void increase_by_delay(struct rocemu_cc_qp *qp, double bytes, double delay)
{
	struct nscc *state = qp->state;

	state->undelayed_bytes =
		delay < FAST_INCREASE_DELAY ? state->undelayed_bytes + (uint64_t)bytes : 0;
	state->increases_fast =
		delay < FAST_INCREASE_DELAY &&
		(state->increases_fast || (double)state->undelayed_bytes > state->window);
	if (state->increases_fast)
		set_window(qp, state->window + FAST_GAIN * state->scale * bytes);
	else
		state->pending_increase += PROPORTIONAL_GAIN * qp->port->mtu_bytes * state->scale *
		                           bytes * (state->target - delay) / REFERENCE_RTT;
}

static void decrease(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct nscc *state = qp->state;

	state->increases_fast = false;
	state->undelayed_bytes = 0;
	if (state->mean_delay <= state->target || now - state->last_decrease <= state->least_rtt)
		return;

	double excess = (state->mean_delay - state->target) / state->mean_delay;

	set_window(qp, state->window * fmax(1 - qp->port->params[GAMMA] * excess, 0.5));
	state->last_decrease = now;
}

static void adjust(struct rocemu_cc_qp *qp, uint64_t now)
{
	struct nscc *state = qp->state;
	bool round_is_over = now - state->last_adjustment > qp->port->base_rtt;
	double eta = round_is_over ? ETA_GAIN * qp->port->mtu_bytes * state->scale : 0;

	if (!round_is_over && (double)state->unadjusted_bytes <= ADJUST_FRAMES * frame_bytes(qp))
		return;
	set_window(qp, state->window + state->pending_increase / state->window + eta);
	state->pending_increase = 0;
	state->unadjusted_bytes = 0;
	if (round_is_over)
		state->last_adjustment = now;
}

/* True while the receiver asks for less, which no other signal then overrides. */
static bool obey_receiver(struct rocemu_cc_qp *qp, const struct rocemu_cc_ack *ack)
{
	struct nscc *state = qp->state;

	if (ack->window_penalty) {
		if (!state->saved_window)
			state->saved_window = state->window;
		set_window(qp, state->window - (double)(ack->window_penalty * ack->acked_bytes) /
		                                       PENALTY_SCALE);
		return true;
	}
	if (state->saved_window && ack->restores_window)
		set_window(qp, state->saved_window);
	state->saved_window = 0;
	return false;
}

static void on_ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
{
	struct nscc *state = qp->state;
	bool marked = ack->marked_frames;
	double bytes = (double)ack->acked_bytes, delay = sample_delay(qp, ack->echo_rtt, marked);

	state->delivered_bytes += ack->acked_bytes;
	state->unadjusted_bytes += ack->acked_bytes;
	state->ignored_bytes -= MIN(state->ignored_bytes, ack->acked_bytes);
	if (obey_receiver(qp, ack) || quick_adapt(qp, now, marked, delay, ack->in_flight_bytes))
		return;
	if (!marked && delay < state->target)
		increase_by_delay(qp, bytes, delay);
	else if (!marked)
		state->pending_increase += FAIR_GAIN * qp->port->mtu_bytes * state->scale * bytes;
	else if (delay >= state->target)
		decrease(qp, now);
	set_window(qp, state->window);
	adjust(qp, now);
}

static void on_frame_lost(struct rocemu_cc_qp *qp, uint64_t now,
                          const struct rocemu_cc_lost_frame *lost)
{
	struct nscc *state = qp->state;
	bool was_nacked = lost->cause != ROCEMU_CC_INFERRED && lost->cause != ROCEMU_CC_TIMED_OUT;

	state->ignored_bytes -= MIN(state->ignored_bytes, lost->bytes);
	if (was_nacked) {
		if (lost->rtt && lost->rtt < state->least_rtt)
			take_least_rtt(qp, lost->rtt);
		/* The queue that trimmed the frame is taken to hold one round trip. */
		average_delay(state, (double)qp->port->base_rtt);
		state->has_lost = true;
		if (quick_adapt(qp, now, true, 0, lost->in_flight_bytes))
			return;
	}
	set_window(qp, state->window - lost->bytes);
}

static void on_series(const struct rocemu_cc_qp *qp, uint64_t now, double *values)
{
	const struct nscc *state = qp->state;

	(void)now;
	values[0] = state->mean_delay / PS_PER_US;
}

const struct rocemu_cc nscc_algorithm = {
	.version = ROCEMU_CC_VERSION,
	.state_size = sizeof(struct nscc),
	.name = "nscc",
	.params = params,
	.needs = ROCEMU_CC_BASE_RTT | ROCEMU_CC_SACKS,
	.on_start = on_start,
	.on_ack = on_ack,
	.on_frame_lost = on_frame_lost,
	.series = {"mean_delay_us"},
	.on_series = on_series,
};
