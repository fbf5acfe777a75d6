/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Traffic from several ports to port 0. */

#include "tools/qualify/trial.h"

/* Ports 1 to `senders` each send a stream at `percent` of their line, as trial_run_streams(). */
struct trial *fan_in_run_streams(struct test_run *run, uint32_t senders, uint32_t dscp,
                                 double percent, double duration_us);

/* A config with so many flows of RoCE writes, which the other ports send in turn. */
json_t *fan_in_writes(struct test_run *run, uint32_t flows);

/* Waits, and gives the share of the line that each of those flows took meanwhile, and their sum. */
bool fan_in_measure(struct trial *trial, double until_us, uint32_t flows, double *percents,
                    double *sum);
