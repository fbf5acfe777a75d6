/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One subject's lost time while it is being divided among the mechanisms. */

#include "record/diagnosis/findings.h"

/* One size of an operation, all the steps of a job, a flow list, or the flows of one port. */
struct subject {
	const struct run_evidence *run;
	const struct usage *usage;
	const struct link_load *bottleneck, *paused_link;
	double line; /* what the subject needed of its busiest test port */

	/* These two are split up last. */
	double sharing;  /* the bottleneck was busy with other senders' frames */
	double recovery; /* from frames that were lost or out of order */
	double times[MECHANISMS];
};

static inline double positive(double value)
{
	return fmax(value, 0);
}

static inline double fraction(double part, double whole)
{
	return whole > 0 ? fmin(part / whole, 1) : 0;
}

/* Scale the claims down to `lost` if they exceed it. Returns the time that no claim covers. */
double subject_fit_claims(struct subject *subject, double lost);

/* Divide `recovery` among lost frames, reordered frames and early time-outs. */
void subject_split_recovery(struct subject *subject);

/* `waited` is how long senders waited while a test port's link was down. */
void subject_blame_lost_link(struct subject *subject, double waited);

void subject_add_to_findings(const struct subject *subject, struct findings *findings);
