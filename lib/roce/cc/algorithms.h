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
#define DCQCN_PARAMS(X)                                                                            \
	X(alpha_gain, 5.0 / 1024, 0, 1,                                                            \
	  "The latest period has this weight, g, in alpha, the estimate of congestion. In OTG it " \
	  "is 1 - `alpha_g` / 1024.")                                                              \
	X(initial_alpha, 1023.0 / 1024, 0, 1,                                                      \
	  "Alpha has this value at the first CNP. In OTG it is `initial_alpha` / 1024.")           \
	X(alpha_period_us, 1, 0.001, CC_MAX_PERIOD_US,                                             \
	  "Alpha is updated at this interval. In OTG it is `alpha_update_period`.")                \
	X(alpha_per_cnp, 0, 0, 1,                                                                  \
	  "With 1, each CNP raises alpha and restarts its period, as in the paper.")               \
	X(decrease_period_us, 4, 0, CC_MAX_PERIOD_US,                                              \
	  "At least this much time passes between two cuts of the rate. In OTG it is "             \
	  "`rate_reduction_time_period`.")                                                         \
	X(decrease_on_tick, 0, 0, 1,                                                               \
	  "With 1, every cut waits for a whole number of periods after the first CNP, as in "      \
	  "ns-3.")                                                                                 \
	X(decrease_gain, 0.5, 0, 1,                                                                \
	  "A cut takes alpha times this share off the rate. In OTG it is 1024 divided by 2 to "    \
	  "the power of `rate_decrement_coefficient`.")                                            \
	X(max_decrease_percent, 50, 0, 100,                                                        \
	  "One cut takes at most this share off the rate. In OTG it is "                           \
	  "`maximum_rate_decrement_at_time`.")                                                     \
	X(first_cnp_percent, 0, 0, 100,                                                            \
	  "The first CNP sets the rate to this share of line rate. With 0 it makes an ordinary "   \
	  "cut. In OTG it is `initial_rate_after_first_cnp`.")                                     \
	X(clamp_target, 0, 0, 1,                                                                   \
	  "With 1, every cut sets the target to the rate before the cut. With 0, only the first "  \
	  "cut after an increase does. In OTG it is `clamp_target_rate`.")                         \
	X(increase_period_us, 300, 0.001, CC_MAX_PERIOD_US,                                        \
	  "A timer increases the rate at this interval. In OTG it is `rate_increment_time`.")      \
	X(increase_bytes, 32767 * 64, 0, 1e15,                                                     \
	  "The rate also increases each time that the QP has sent this many bytes, unless this "   \
	  "is 0. In OTG it is 64 times `rate_increment_byte_counter`.")                            \
	X(fast_recovery_steps, 1, 0, 255,                                                          \
	  "After a cut, this many increases move the rate towards the target without raising the " \
	  "target. In OTG it is `rate_increment_threshold`.")                                      \
	X(additive_step, 5, 0, 1e7,                                                                \
	  "An additive increase adds this much to the target rate. In OTG it is "                  \
	  "`additive_increment_rate`.")                                                            \
	X(hyper_step, 50, 0, 1e7,                                                                  \
	  "A hyper increase adds this much to the target rate. In OTG it is "                      \
	  "`hyper_increment_rate`.")                                                               \
	X(min_rate, 1, 0, 1e7,                                                                     \
	  "The rate is never cut below this. In OTG it is `minimum_rate_limmit`.")                 \
	X(rates_in_percent, 0, 0, 1,                                                               \
	  "With 0, `additive_step`, `hyper_step` and `min_rate` are in Mb/s. With 1, they are "    \
	  "percentages of line rate.")                                                             \
	X(forget_at_line_rate, 1, 0, 1,                                                            \
	  "With 1, a QP that is back at line rate treats the next CNP as a first one. With 0, "    \
	  "alpha goes on decaying.")                                                               \
	X(cnp_interval_us, 4, 0, CC_MAX_PERIOD_US,                                                 \
	  "A receiver sends at most one CNP for each QP in this time. In OTG it is "               \
	  "`cnp.cnp_delay_timer`.")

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
