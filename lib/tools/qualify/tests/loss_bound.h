/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a trial that lost nothing proves: a short one cannot see a rare loss. */

#include "tools/qualify/test_run.h"

/*
 * Records the figure `sent_frames`, and makes the case's frames in all the repetitions so far those
 * of the test's claim. Returns "none of N frames was lost, which rules out ...", for g_free().
 */
char *test_claim_no_loss(struct test_run *run, const char *case_name, uint64_t frames);

/*
 * `duration_us`, or as much longer as it takes to rule out the profile's loss rate in so many
 * trials that each keep `lines` lines full.
 */
double loss_trial_us(const struct tester *tester, double duration_us, double lines,
                     uint32_t trials);

/* After the last repetition: a claim that falls short of the profile's rate is inconclusive. */
void test_check_loss_bound(struct test_run *run);
