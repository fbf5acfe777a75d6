/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/job/flags.h"

static const struct flag flags[] = {
	{FLAG_GROUP(struct job_request, options, train_flags)},
	{.group = job_run_flags},
	{TABLES_FLAG(struct job_request, run.output.tables), .initial = "model,steps,operations"},
	{0},
};

static enum exit_status run(const void *request, GError **error)
{
	return run_job(&train_kind, request, error);
}

COMMAND("train", "Run the traffic of a model's training step, and report its time",
        struct job_request, flags, run);
