/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/bench.h"
#include "base/compiler.h"
#include "run_options.h"

struct bench_source {
	struct config_source source;
	const char *algorithm;
	struct bench_options options;
};

static json_t *make_config(const struct config_source *source, uint32_t max_frame, GError **error)
{
	const struct bench_source *bench = CONTAINER_OF(source, struct bench_source, source);

	return bench_config(bench->algorithm, &bench->options, max_frame, error);
}

/* The testbed only sets the default MTU. */
static enum exit_status print_config(const struct config_source *source, const char *testbed_path,
                                     GError **error)
{
	struct testbed *testbed = testbed_load(testbed_path, error);
	struct engine *engine = testbed ? engine_open(testbed, error) : NULL;
	g_autoptr(json_t) config =
		engine ? make_config(source, engine_max_frame(engine), error) : NULL;

	if (config) {
		json_dumpf(config, stdout, JSON_INDENT(2));
		putchar('\n');
	}
	engine_close(engine);
	testbed_free(testbed);
	return EXIT_OK;
}

static enum exit_status run(int argc, char **argv, GError **error)
{
	struct bench_source bench = {.source.make = make_config,
	                             .options = bench_options_default()};
	struct run_flags flags = run_flags_default();
	gboolean print = false;
	g_autofree GOptionEntry *entries = bench_option_entries(&bench.options);
	const GOptionEntry own[] = {
		{"print-config", 0, 0, G_OPTION_ARG_NONE, &print,
	         "Print the OTG config, and run nothing", NULL},
		G_OPTION_ENTRY_NULL,
	};
	enum exit_status status = EXIT_BAD_INPUT;

	if (run_flags_parse(&flags, (const GOptionEntry *[]){entries, own}, &argc, &argv,
	                    "ALGORITHM", error)) {
		bench.algorithm = argv[1];
		status = print ? print_config(&bench.source, flags.testbed, error)
		               : run_config(&bench.source, &flags, error);
	}
	bench_options_clear(&bench.options);
	run_flags_clear(&flags);
	return status;
}

COMMAND("bench", "Run one collective, with flags like those of nccl-tests", run);
