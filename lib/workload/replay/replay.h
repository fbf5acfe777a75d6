/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Another tool's record of a workload, as a job. */

#include "workload/replay/settings.h"

#define MIXED_SWEEP_ERROR "one sweep cannot have both traces and flow lists"

extern const char *const replay_format_names[]; /* ends with NULL */

/* Errors and warnings name the flags of `rocemu replay`. */
struct job *replay_job(const struct replay *replay, GError **error);

/* It also refuses the flags that the format has no use for. */
bool replay_find_format(const struct replay *replay, enum replay_format *format, GError **error);
