/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The link of the built-in fabric that held a subject back, and why that link was full. */

#include "record/diagnosis/subject.h"

static inline bool is_between_switches(const struct link_load *link)
{
	return link && link->test_port == NO_INDEX;
}

/* NULL if no link was congested. */
const struct link_load *find_bottleneck(const struct subject *subject);

/* Of one of a link's totals, the part that fell in this subject's time. */
double during_subject(const struct subject *subject, const struct link_load *link, double time);
double busy_during_subject(const struct subject *subject, const struct link_load *link);

/* Of a link to a test port. */
bool carries_other_traffic(const struct subject *subject, const struct link_load *edge);

/* What the test ports needed while the bottleneck was in use. */
double line_time_beside_bottleneck(const struct subject *subject);

/* Divide `sharing` among a shared receiver, a slow link, collisions and too few links. */
void split_bottleneck_sharing(struct subject *subject);
