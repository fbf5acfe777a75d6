/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Another tool's record of a workload, as a job. */

#include "workload/replay/settings.h"

extern const char *const replay_format_names[]; /* ends with NULL */

/* Errors and warnings name the flags of `rocemu replay`. */
struct job *replay_job(const struct replay *replay, GError **error);
