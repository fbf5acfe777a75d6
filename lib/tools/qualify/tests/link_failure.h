/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A link between switches that goes down or comes back during a trial, on either clock. */

#include "tools/qualify/trial.h"

struct link_failure {
	json_t *link; /* of the built-in fabric, as the target of a fault; else NULL */
	bool is_down; /* the user's program may have left it so */

	/* The tester as it was, while the run has one whose testbed has the fault. */
	const struct tester *original;
	struct tester faulty;
};

/* On the built-in fabric, takes the link that the trial has loaded most. False if it has none. */
bool link_failure_choose(struct link_failure *failure, struct trial *trial);

/* Call this before a trial opens, and then link_failure_cause() at `at_us` of it. */
bool link_failure_plan(struct link_failure *failure, struct test_run *run, bool up, double at_us);
bool link_failure_cause(struct link_failure *failure, struct test_run *run, bool up);

/* After the last trial has closed. Brings the link back, whatever has happened. */
void link_failure_end(struct link_failure *failure, struct test_run *run);
