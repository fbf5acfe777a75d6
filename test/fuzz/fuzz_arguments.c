/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input is a command line of bench, train, replay or flows, with spaces between its words. A
 * small bench also has its config built and changed by --set. No file is opened.
 */

#include "tools/bench.h"
#include "tools/cli/command.h"
#include "tools/flows/command.h"
#include "tools/job/flags.h"
#include "tools/overrides.h"

#define MOST_RANKS 16
#define MAX_FRAME_BYTES 9000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct arguments {
	struct bench_options bench;
	struct job_options job;
	struct flows_options flows;
	struct run_request run;
};

#define GROUP(member, table) FLAG_GROUP(struct arguments, member, table)

static const struct {
	const char *name;
	struct flag flags[4];
} commands[] = {
	{"bench",
         {{GROUP(bench, bench_flags)}, {GROUP(run, run_flags)}, {.group = nccl_tests_flags}}},
	{"train", {{GROUP(job, train_flags)}, {GROUP(run, run_flags)}}},
	{"replay", {{GROUP(job, replay_flags)}, {GROUP(run, run_flags)}}},
	{"flows", {{GROUP(flows, flows_flags)}, {GROUP(run, run_flags)}}},
};

static bool build_bench(const struct arguments *arguments, GError **error)
{
	static struct testbed *testbed;
	const struct bench_options *bench = &arguments->bench;

	if (!bench->algorithm || bench->endpoints.config ||
	    MAX(bench->ranks, bench->gpus) > MOST_RANKS)
		return true;
	testbed = testbed ?: testbed_load(NULL, NULL);

	g_autoptr(json_t) config = bench_config(bench, testbed, MAX_FRAME_BYTES, error);

	return config && override_config(config, arguments->run.set, error);
}

static void parse(const struct command *command, char **words)
{
	g_autoptr(GError) error = NULL;
	struct command_line line;
	bool is_sound = command_line_parse(command, words, &line, &error) &&
	                (line.asks_for_help || build_bench(line.options, &error));

	g_assert(is_sound == !error);
	command_line_clear(&line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) words = g_strsplit(text ?: "", " ", -1);

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (!g_strcmp0(words[0], commands[i].name))
			parse(&(struct command){words[0], .flags = commands[i].flags,
			                        .options_size = sizeof(struct arguments)},
			      words);
	return 0;
}
