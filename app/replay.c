/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/job/flags.h"

static const struct flag flags[] = {
	{FLAG_GROUP(struct job_request, options, replay_flags)},
	{.group = job_run_flags},
	{TABLES_FLAG(struct job_request, run.output.tables), .initial = "steps,operations"},
	{0},
};

static enum exit_status run(const void *request, GError **error)
{
	return run_job(&replay_kind, request, error);
}

COMMAND("replay", "Replay a Chakra trace, an MSCCL schedule or a SimAI workload",
        struct job_request, flags, run);
