/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/bench.h"
#include "command.h"
#include "tools/run.h"

struct arguments {
	bool print_config;
	struct bench_options bench;
	struct run_request run;
};

static const struct flag flags[] = {
	{"print-config", FLAG_AT(struct arguments, print_config), &flag_switch,
         .help = "Print the OTG config that these options stand for, instead of running it",
         .disables = needs_a_run},
	{FLAG_GROUP(struct arguments, bench, bench_flags)},
	{FLAG_GROUP(struct arguments, run, run_flags)},
	{.group = nccl_tests_flags},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	const struct arguments *arguments = options;
	struct config_source source = bench_source(&arguments->bench);

	return arguments->print_config ? print_config(&source, &arguments->run, error)
	                               : run_config(&source, &arguments->run, error);
}

COMMAND("bench", "Measure one collective, with options like those of nccl-tests", struct arguments,
        flags, run);
