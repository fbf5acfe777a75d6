/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/flows/command.h"

struct arguments {
	struct flows_options flows;
	struct run_request run;
};

static const struct flag flags[] = {
	{.heading = "Flows"},
	{"duration", FLAG_AT(struct arguments, run.options.duration), &flag_duration,
         "Start new flows for this long. The run then waits for the flows to finish",
         .initial = "10ms", .min = PS_PER_NS, .max = DURATION_MAX},
	{FLAG_GROUP(struct arguments, flows, flows_flags)},
	{FLAG_GROUP(struct arguments, run, sweep_flags)},
	{FLAG_GROUP(struct arguments, run, single_run_flags)},
	{TABLES_FLAG(struct arguments, run.output.tables), .automatic = FLOW_LIST_TABLES_HELP},
	{FLAG_GROUP(struct arguments, run.hpcc_files, hpcc_file_flags)},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	const struct arguments *arguments = options;

	return run_flows(&arguments->flows, &arguments->run, error);
}

COMMAND("flows", "Run random flows at a set load, and report their slowdown by size",
        struct arguments, flags, run);
