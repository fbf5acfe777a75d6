/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/predict/command.h"

#include "otg/plan/plan.h"
#include "report/answer.h"
#include "report/grid.h"
#include "report/output.h"
#include "tools/overrides.h"
#include "tools/predict/predict.h"

static bool parse_penalties(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	struct penalties *penalties = member;
	double *factors[] = {&penalties->receiver, &penalties->sender, &penalties->congested};

	for (size_t f = 0; f < G_N_ELEMENTS(factors); f++) {
		char *end;

		*factors[f] = g_ascii_strtod(text, &end);
		if (!(*factors[f] >= 0.001 && *factors[f] <= 1000) ||
		    *end != (f + 1 < G_N_ELEMENTS(factors) ? ';' : '\0'))
			return false;
		text = end + 1;
	}
	return true;
}

const struct flag_kind flag_penalties = {
	"Be;Bs;GAMMA", sizeof(struct penalties), parse_penalties,
	.allowed = "three numbers from 0.001 to 1000, with semicolons between"};

static bool for_flows(const struct predict_options *options, const struct predict_model *model,
                      GError **error)
{
	if (options->testbed || options->out)
		return input_error(error, "--flows takes neither --testbed nor --out");
	if (options->set)
		return input_error(error, "--set: --flows reads no testbed and no config, so there "
		                          "is nothing to change");

	g_autoptr(GPtrArray) warnings = g_ptr_array_new();

	if (options->has_seed)
		g_ptr_array_add(warnings, (char *)"--seed has no effect with --flows: nothing in "
		                                  "that prediction is random");
	answer_warnings(warnings);

	g_autoptr(json_t) document = json_read_file(options->flows, error);
	g_autoptr(rows_t) flows = document ? predict_flows(document, model, error) : NULL;

	if (document && !flows)
		g_prefix_error(error, "%s: ", options->flows);
	else if (flows && options->json)
		answer_rows(warnings, flows);
	else if (flows)
		grid_print_rows(flows, stdout);
	return flows;
}

static bool print_prediction(struct results *results, bool json, GError **error)
{
	answer_warnings(results_facts(results)->outcome.warnings);
	return (json ? output_json : output_text)(results, "prediction", stdout, error);
}

static bool for_config(const struct predict_options *options, const struct predict_model *model,
                       GError **error)
{
	g_autoptr(json_t) config = overridden_config(options->config, options->set, error);
	struct testbed *testbed =
		config ? overridden_testbed(options->testbed, options->set, NULL, error) : NULL;
	struct plan *plan = testbed ? otg_plan(config, testbed, NULL, error) : NULL;
	struct results *results = plan ? predict_plan(plan, config, testbed, options->seed, model,
	                                              options->out, options->overwrite, error)
	                               : NULL;
	bool ok = results && print_prediction(results, options->json, error);

	g_clear_pointer(&results, results_close);
	g_clear_pointer(&plan, plan_free);
	g_clear_pointer(&testbed, testbed_free);
	return ok;
}

bool predict_command(const struct predict_options *options, GError **error)
{
	bool is_ib = strcmp(options->model, "ib") == 0;
	const struct predict_model model = {options->model, is_ib ? &options->penalties : NULL};

	if (!options->config == !options->flows)
		return input_error(error, "give either a CONFIG or --flows FILE");
	if (options->has_penalties && !is_ib)
		return input_error(error,
		                   "--penalties: only --model ib has penalties; add that option");
	return (options->config ? for_config : for_flows)(options, &model, error);
}
