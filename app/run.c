/* SPDX-License-Identifier: BSD-3-Clause */
#include "run_options.h"

static json_t *read_config(const struct config_source *source, uint32_t max_frame G_GNUC_UNUSED,
                           GError **error)
{
	return json_read_file(source->name, error);
}

static enum exit_status run(int argc, char **argv, GError **error)
{
	struct run_flags flags = run_flags_default();
	enum exit_status status = EXIT_BAD_INPUT;

	if (run_flags_parse(&flags, NULL, &argc, &argv, "CONFIG", error))
		status = run_config(&(struct config_source){argv[1], read_config}, &flags, error);
	run_flags_clear(&flags);
	return status;
}

COMMAND("run", "Run an OTG config", run);
