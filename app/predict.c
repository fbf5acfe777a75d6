/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/predict/predict.h"
#include "answer.h"
#include "command.h"
#include "otg/plan/plan.h"
#include "report/grid.h"
#include "report/output.h"

struct predict_options {
	char *testbed, *flows, *model, *penalties, *out;
	gint64 seed;
	gboolean json, overwrite;
};

static bool for_flows(const struct predict_options *options, const struct predict_model *model,
                      GError **error)
{
	if (options->testbed || options->out)
		return input_error(error, "--flows takes neither --testbed nor --out");

	g_autoptr(json_t) document = json_read_file(options->flows, error);
	g_autoptr(json_t) flows = document ? predict_flows(document, model, error) : NULL;

	if (document && !flows)
		g_prefix_error(error, "%s: ", options->flows);
	else if (flows && options->json)
		answer_json(NULL, "flows", flows);
	else if (flows)
		grid_print_rows("flows", flows, stdout);
	return flows;
}

static bool print_prediction(struct results *results, bool json, GError **error)
{
	g_autoptr(json_t) warnings = results_get(results, "warnings");

	answer_warn(warnings);
	return (json ? output_json : output_text)(results, "prediction", stdout, error);
}

static bool for_config(const char *path, const struct predict_options *options,
                       const struct predict_model *model, GError **error)
{
	g_autoptr(json_t) config = json_read_file(path, error);
	struct testbed *testbed = config ? testbed_load(options->testbed, error) : NULL;
	struct plan *plan = testbed ? otg_plan(config, testbed, NULL, error) : NULL;
	struct results *results = plan ? predict_plan(plan, testbed, (uint64_t)options->seed, model,
	                                              options->out, options->overwrite, error)
	                               : NULL;
	bool ok = results && print_prediction(results, options->json, error);

	g_clear_pointer(&results, results_close);
	g_clear_pointer(&plan, plan_free);
	g_clear_pointer(&testbed, testbed_free);
	return ok;
}

static bool predict(const char *config, const struct predict_options *options, GError **error)
{
	struct predict_model model;

	if (!config == !options->flows)
		return input_error(error, "give either a CONFIG or --flows FILE");
	return predict_model_parse(options->model, options->penalties, &model, error) &&
	       (config ? for_config(config, options, &model, error)
	               : for_flows(options, &model, error));
}

static enum exit_status run(int argc, char **argv, GError **error)
{
	struct predict_options options = {.seed = 1};
	const GOptionEntry entries[] = {
		{"testbed", 0, 0, G_OPTION_ARG_FILENAME, &options.testbed,
	         "The fabric (one switch)", "FILE"},
		{"seed", 0, 0, G_OPTION_ARG_INT64, &options.seed,
	         "Of UDP ports and ECMP, as in a run (1)", "N"},
		{"flows", 0, 0, G_OPTION_ARG_FILENAME, &options.flows,
	         "Predict these flows, not a config", "FILE"},
		{"model", 0, 0, G_OPTION_ARG_STRING, &options.model, "maxmin or ib (maxmin)",
	         "NAME"},
		{"penalties", 0, 0, G_OPTION_ARG_STRING, &options.penalties,
	         "Of the ib model (\"0.965;0.925;1.35\")", "Be;Bs;GAMMA"},
		{"out", 0, 0, G_OPTION_ARG_FILENAME, &options.out, "Write a results file", "FILE"},
		{"overwrite", 0, 0, G_OPTION_ARG_NONE, &options.overwrite,
	         "Replace it if it exists", NULL},
		{"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print one JSON object", NULL},
		{0},
	};
	bool ok = command_parse(&argc, &argv, "[CONFIG]", 0, 1,
	                        (const GOptionEntry *[]){entries, NULL}, error) &&
	          predict(argc > 1 ? argv[1] : NULL, &options, error);

	g_free(options.testbed);
	g_free(options.flows);
	g_free(options.model);
	g_free(options.penalties);
	g_free(options.out);
	return ok ? EXIT_OK : EXIT_FAILED;
}

COMMAND("predict", "Predict completion times at flow level, without packets", run);
