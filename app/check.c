/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "command.h"
#include "engine/preflight.h"
#include "engine/session.h"
#include "otg/plan.h"

static void print_outcome(const struct plan *plan, const struct testbed *testbed, bool json)
{
	const char *clock = testbed->devices ? "wall" : "virtual";

	if (!json) {
		printf("ready: %u ports, %u NICs, %u ranks and %u flows, on the %s clock\n",
		       plan->port_count, plan->nic_count, plan->workload.rank_count,
		       plan->raw_flow_count + plan->roce_flow_count, clock);
		return;
	}

	g_autoptr(json_t) object =
		json_pack("{si ss ss so s[] s{}}", "format", 1, "status", "success", "clock", clock,
	                  "warnings", json_texts(plan->warnings), "errors", "tables");

	json_dumpf(object, stdout, 0);
	putchar('\n');
}

static void check(const char *path, const struct testbed *testbed, const char *cc, bool json,
                  GError **error)
{
	g_autoptr(json_t) config = json_read_file(path, error);
	struct plan *plan = config ? otg_plan(config, testbed, cc, error) : NULL;
	struct engine *engine = NULL;

	if (config && !plan)
		g_prefix_error(error, "%s: ", path);
	if (plan && preflight(testbed, plan, plan->warnings, error))
		engine = engine_open(testbed, error);
	for (guint i = 0; plan && i < plan->warnings->len; i++)
		fprintf(stderr, "rocemu: warning: %s\n", (const char *)plan->warnings->pdata[i]);
	if (engine && engine_check(engine, plan, error))
		print_outcome(plan, testbed, json);
	engine_close(engine);
	plan_free(plan);
}

static enum exit_status run(int argc, char **argv, GError **error)
{
	g_autofree char *testbed_path = NULL;
	g_autofree char *cc = NULL;
	gboolean json = false;
	const GOptionEntry entries[] = {
		{"testbed", 0, 0, G_OPTION_ARG_FILENAME, &testbed_path,
	         "Where it would run (the built-in switch)", "FILE"},
		{"cc", 0, 0, G_OPTION_ARG_FILENAME, &cc,
	         "Congestion control, or the path of a plug-in", "NAME[:PRESET]"},
		{"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
		G_OPTION_ENTRY_NULL,
	};
	struct testbed *testbed = NULL;

	if (command_parse(&argc, &argv, "CONFIG", 1, 1, (const GOptionEntry *[]){entries, NULL},
	                  error) &&
	    (testbed = testbed_load(testbed_path, error)))
		check(argv[1], testbed, cc, json, error);
	testbed_free(testbed);
	return EXIT_OK;
}

COMMAND("check", "Validate a config, a testbed and its devices, and send nothing", run);
