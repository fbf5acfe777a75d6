/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <rocemu/cc.h>

#include "base/error.h"
#include "base/time.h"
#include "wire/feedback.h"

/* An algorithm with all its parameters settled. Plug-ins stay loaded, so it may be copied. */
struct cc_choice {
	const struct rocemu_cc *algorithm;
	double params[ROCEMU_CC_MAX_PARAMS];
	/* How receivers notify it. */
	bool sends_cnps;
	time_ps cnp_interval; /* the least time between the CNPs of one QP */
	bool has_receiver;    /* an on_receive */
	/* The enum rocemu_cc_need bits, with those that they imply, and the parameters of each. */
	uint32_t needs;
	bool has_trailer; /* for ROCEMU_CC_FEEDBACK, unless the transport's replies bring that */
	bool network_trims, on_wall_clock;
	uint32_t ack_frames, telemetry_hops; /* 0 if they are not needed */
	time_ps base_rtt;                    /* 0 until the plan has found it */
	/* A QP's memory for it: the sender's state, and from `receiver_offset` the receiver's. */
	uint32_t qp_bytes, receiver_offset;
};

/* `spec` is NAME, NAME:PRESET, or the path of a plug-in (it holds a slash). */
bool cc_choose(const char *spec, struct cc_choice *choice, GError **error);

/* An algorithm that is already at hand, with its defaults. False if it is NULL. */
bool cc_choose_algorithm(const struct rocemu_cc *algorithm, struct cc_choice *choice,
                         GError **error);

/* The built-in algorithms, by an index from 0; NULL after the last. */
const struct rocemu_cc *cc_built_in(size_t index);

/* A new array of its struct rocemu_cc_param: the algorithm's, and then the NIC's that apply. */
GPtrArray *cc_params_of(const struct cc_choice *choice);

/* Override one parameter, of the algorithm or the NIC. Unknown names and bad values are errors. */
bool cc_set_param(struct cc_choice *choice, const char *name, double value, GError **error);

/* The same for a key of OTG's `dcqcn_settings`, in its unit. `choice` is the preset dcqcn:otg. */
bool cc_set_otg_param(struct cc_choice *choice, const char *key, double value, GError **error);

/* Whether it sends at line rate until the first CNP, and keeps nothing that it hears before. */
bool cc_is_idle_until_cnp(const struct rocemu_cc *algorithm);

/* What the feedback trailer adds to a frame. */
static inline uint32_t cc_feedback_bytes(const struct cc_choice *choice)
{
	return choice->has_trailer ? FEEDBACK_BYTES(choice->telemetry_hops) : 0;
}

/* The name of one of its own series, or NULL. The structure of version 1 ends before them. */
static inline const char *cc_series_name(const struct rocemu_cc *algorithm, unsigned index)
{
	return algorithm->version >= 2 ? algorithm->series[index] : NULL;
}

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
