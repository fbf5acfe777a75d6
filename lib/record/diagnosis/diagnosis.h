/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The `diagnosis` table: what cost a run its time. docs/reference/diagnosis.rst has the method. */

#include "record/diagnosis/findings.h"

struct recorder;

/* Before the counters of an operation's QPs are cleared for its next size. */
void recorder_keep_usage(struct recorder *recorder, uint32_t operation,
                         const struct snapshot *snapshot);

/* Replace the table. `network` has taken the rows of the backend's report. */
void recorder_diagnose(struct recorder *recorder, const struct snapshot *snapshot,
                       struct network_use *network, struct run_ending ending);
