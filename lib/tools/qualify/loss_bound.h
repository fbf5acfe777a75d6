/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a trial that lost nothing proves: a short one cannot see a rare loss. */

#include "tools/qualify/test_run.h"

/* Records the figure `sent_frames`. Returns the case's frames in all the repetitions so far. */
uint64_t test_record_sent(struct test_run *run, const char *case_name, uint64_t frames);

/* "none of N frames was lost, which rules out ...". The caller frees it. */
char *loss_bound_text(uint64_t frames);
