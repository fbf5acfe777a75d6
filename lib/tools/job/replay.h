/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* `rocemu replay`: a trace becomes a job, and another simulator's flow file a flow list. */

#include "tools/job/command.h"

#define TRACE_TABLES "steps,operations"

/* Without `tables`, the request gets those that suit the file. */
enum exit_status run_replay(const struct job_request *request, GError **error);
