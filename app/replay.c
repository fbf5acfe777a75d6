/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/job/replay.h"
#include "command.h"
#include "tools/job/flags.h"

static const struct flag flags[] = {
	{FLAG_GROUP(struct job_request, options, replay_flags)},
	{.group = job_run_flags},
	{TABLES_FLAG(struct job_request, run.output.tables),
         .automatic = TRACE_TABLES "; for a flow list, " FLOW_LIST_TABLES_HELP},
	{FLAG_GROUP(struct job_request, run.hpcc_files, hpcc_file_flags)},
	{0},
};

static enum exit_status run(const void *request, GError **error)
{
	return run_replay(request, error);
}

COMMAND("replay", "Replay a trace (Chakra, MSCCL, SimAI) or a flow list (HPCC, htsim)",
        struct job_request, flags, run);
