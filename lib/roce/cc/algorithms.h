/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The built-in algorithms. They use nothing that a plug-in cannot. */

#include <stdbool.h>

#include <glib.h>
#include <rocemu/cc.h>

#include "base/time.h"

#define CNP_INTERVAL_PARAM "cnp_interval_us"
#define CC_MAX_PERIOD_US 1e9
#define CC_MIN_RATE_BPS 1e3

extern const struct rocemu_cc dcqcn_algorithm, dctcp_algorithm, swift_algorithm, timely_algorithm,
	hpcc_algorithm, nscc_algorithm;

/* Name, default (the `nvidia` preset), least, most, help. */
#define DCQCN_PARAMS(X)                                                                           \
	X(alpha_gain, 5.0 / 1024, 0, 1, "g: the weight of the latest period in alpha")            \
	X(initial_alpha, 1023.0 / 1024, 0, 1, "alpha at the first CNP")                           \
	X(alpha_period_us, 1, 0.001, CC_MAX_PERIOD_US, "how often alpha is updated")              \
	X(alpha_per_cnp, 0, 0, 1, "1: each CNP raises alpha and restarts its period")             \
	X(decrease_period_us, 4, 0, CC_MAX_PERIOD_US, "the least time between cuts")              \
	X(decrease_on_tick, 0, 0, 1, "1: cut only at whole periods after the first CNP")          \
	X(decrease_gain, 0.5, 0, 1, "a cut takes alpha times this share of the rate")             \
	X(max_decrease_percent, 50, 0, 100, "the largest cut")                                    \
	X(first_cnp_percent, 0, 0, 100, "share of line rate after the first CNP; 0: a plain cut") \
	X(clamp_target, 0, 0, 1, "1: every cut sets the target; 0: the first after an increase")  \
	X(increase_period_us, 300, 0.001, CC_MAX_PERIOD_US, "the increase timer")                 \
	X(increase_bytes, 32767 * 64, 0, 1e15, "the increase byte counter; 0: none")              \
	X(fast_recovery_steps, 1, 0, 255, "increases that leave the target alone")                \
	X(additive_step, 5, 0, 1e7, "what an additive increase adds to the target")               \
	X(hyper_step, 50, 0, 1e7, "what a hyper increase adds to the target")                     \
	X(min_rate, 1, 0, 1e7, "the least rate")                                                  \
	X(rates_in_percent, 0, 0, 1, "the last three are in Mb/s (0) or % of line rate (1)")      \
	X(forget_at_line_rate, 1, 0, 1, "1: back at line rate, the next CNP is a first one")      \
	X(cnp_interval_us, 4, 0, CC_MAX_PERIOD_US, "the least time between the CNPs of a QP")

#define DCQCN_PARAM_INDEX(name, ...) DCQCN_##name,
enum dcqcn_param {
	DCQCN_PARAMS(DCQCN_PARAM_INDEX) DCQCN_PARAM_COUNT
};

static inline time_ps cc_microseconds(double us)
{
	return (time_ps)(us * PS_PER_US + 0.5);
}

static inline double cc_clamp(double value, double least, double most)
{
	value = value < least ? least : value;
	return value > most ? most : value;
}

/* The bytes that the port sends in `time`. */
static inline double cc_bytes_in(const struct rocemu_cc_qp *qp, time_ps time)
{
	return qp->port->line_rate_bps / 8 * (double)time / PS_PER_S;
}

/*
 * A window that is never filled would grow without end, and cuts would then take long to bite. More
 * than two round trips at line rate cannot be in use.
 */
static inline double cc_window_limit(const struct rocemu_cc_qp *qp, double initial_window_us,
                                     time_ps rtt)
{
	return cc_bytes_in(qp, time_max(cc_microseconds(initial_window_us), 2 * rtt));
}
