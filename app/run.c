/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/run.h"
#include "command.h"

struct arguments {
	const char *config;
	struct run_request run;
};

static const struct flag flags[] = {
	{CONFIG_OPERAND(struct arguments, config), .is_required = true},
	{FLAG_GROUP(struct arguments, run, run_flags)},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	const struct arguments *arguments = options;

	return run_config_file(arguments->config, &arguments->run, error);
}

COMMAND("run", "Run the traffic of an Open Traffic Generator (OTG) config", struct arguments, flags,
        run);
