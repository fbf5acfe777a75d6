/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "answer.h"
#include "command.h"
#include "otg/plan/plan.h"
#include "session/session.h"
#include "tools/preflight.h"

static void check_plan(struct plan *plan, const struct testbed *testbed, bool json, GError **error)
{
	const char *clock = testbed->devices ? "wall" : "virtual";
	struct engine *engine = preflight(testbed, plan, plan->warnings, error)
	                                ? engine_open(testbed, error)
	                                : NULL;
	g_autoptr(json_t) warnings = json_texts(plan->warnings);

	answer_warn(warnings);

	bool ready = engine && engine_check(engine, plan, error);

	if (ready && json)
		answer_ready(warnings, clock);
	else if (ready)
		printf("ready: %u ports, %u NICs, %u ranks and %u flows, on the %s clock\n",
		       plan->port_count, plan->nic_count, plan->workload.rank_count,
		       plan_flow_count(plan), clock);
	engine_close(engine);
}

static void check(const char *path, const struct testbed *testbed, const char *cc, bool json,
                  GError **error)
{
	g_autoptr(json_t) config = json_read_file(path, error);
	struct plan *plan = config ? otg_plan(config, testbed, cc, error) : NULL;

	if (plan)
		check_plan(plan, testbed, json, error);
	else if (config)
		g_prefix_error(error, "%s: ", path);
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
