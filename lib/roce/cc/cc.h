/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <rocemu/cc.h>

#include "base/error.h"
#include "base/time.h"

/* An algorithm with all its parameters settled. Plug-ins stay loaded, so it may be copied. */
struct cc_choice {
	const struct rocemu_cc *algorithm;
	double params[ROCEMU_CC_MAX_PARAMS];
	/* How receivers notify it. */
	bool sends_cnps;
	time_ps cnp_interval; /* the least time between the CNPs of one QP */
};

/* `spec` is NAME, NAME:PRESET, or the path of a plug-in (it holds a slash). */
bool cc_choose(const char *spec, struct cc_choice *choice, GError **error);

/* Override one parameter, or `cnp_interval_us`. Unknown names and bad values are errors. */
bool cc_set_param(struct cc_choice *choice, const char *name, double value, GError **error);

/* The same for a key of OTG's `dcqcn_settings`, in its unit. `choice` is the preset dcqcn:otg. */
bool cc_set_otg_param(struct cc_choice *choice, const char *key, double value, GError **error);

/* Whether the algorithm needs news that the sender of READ responses never gets. */
static inline bool cc_needs_acks(const struct rocemu_cc *algorithm)
{
	return algorithm->on_ack || algorithm->on_loss;
}

/* Run the timers due by `now`. Call it before any other callback, and before reading the rate. */
static inline void cc_catch_up(const struct rocemu_cc *algorithm, struct rocemu_cc_qp *qp,
                               time_ps now)
{
	while (qp->deadline <= now) {
		time_ps due = qp->deadline;

		qp->deadline = ROCEMU_CC_NEVER;
		qp->quiet_until = now;
		if (algorithm->on_timer)
			algorithm->on_timer(qp, due);
		/* A plug-in that sets a deadline in the past must not hang the core. */
		if (qp->deadline <= due)
			qp->deadline = ROCEMU_CC_NEVER;
	}
}
