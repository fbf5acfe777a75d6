/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/topo.h"
#include "answer.h"
#include "command.h"

static bool check_choices(const struct topo_request *request, bool json, bool dot, bool config,
                          GError **error)
{
	if (json + dot + config > 1)
		return input_error(error, "choose one of --json, --dot and --print-config");
	if (config && (!request->lstopo || request->views || request->route))
		return input_error(error, "--print-config goes with --lstopo, and with no view");
	if (!request->config && (!request->lstopo || request->testbed || request->views ||
	                         request->route || dot || config))
		return input_error(error,
		                   "a CONFIG is needed, except to list a host with --lstopo");
	return true;
}

static enum exit_status run(int argc, char **argv, GError **error)
{
	g_autofree char *testbed = NULL, *lstopo = NULL, *views = NULL, *route = NULL;
	gboolean json = false, dot = false, print_config = false;
	gint64 seed = 1;
	const GOptionEntry entries[] = {
		{"testbed", 0, 0, G_OPTION_ARG_FILENAME, &testbed, "The fabric (one switch)",
	         "FILE"},
		{"seed", 0, 0, G_OPTION_ARG_INT64, &seed, "Of UDP ports and ECMP, as in a run (1)",
	         "N"},
		{"view", 0, 0, G_OPTION_ARG_STRING, &views,
	         "Any of physical,logical,load,deadlock,order (all but order)", "LIST"},
		{"route", 0, 0, G_OPTION_ARG_STRING, &route, "The way from one rank to another",
	         "A,B"},
		{"lstopo", 0, 0, G_OPTION_ARG_FILENAME, &lstopo,
	         "Give each XPU its nearest NIC in this host", "XML"},
		{"print-config", 0, 0, G_OPTION_ARG_NONE, &print_config,
	         "Print the config with those NICs bound", NULL},
		{"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
		{"dot", 0, 0, G_OPTION_ARG_NONE, &dot, "Print a Graphviz graph", NULL},
		{0},
	};

	if (!command_parse(&argc, &argv, "[CONFIG]", 0, 1, (const GOptionEntry *[]){entries, NULL},
	                   error))
		return EXIT_BAD_INPUT;

	struct topo_request request = {
		argc > 1 ? argv[1] : NULL, testbed, lstopo, views, route, (uint64_t)seed};

	if (!check_choices(&request, json, dot, print_config, error))
		return EXIT_BAD_INPUT;
	if (dot && !views)
		request.views = "physical,load";

	g_autoptr(json_t) description = topo_describe(&request, error);
	json_t *tables = json_object_get(description, "tables");
	json_t *warnings = json_object_get(description, "warnings");

	if (!description)
		return EXIT_BAD_INPUT;
	answer_warn(warnings);
	if (print_config) {
		json_dumpf(json_object_get(description, "config"), stdout, JSON_INDENT(2));
		putchar('\n');
	} else if (json) {
		answer_json(warnings, "tables", tables);
	} else if (dot) {
		return topo_graphviz(tables, stdout, error) ? EXIT_OK : EXIT_BAD_INPUT;
	} else {
		topo_text(tables, stdout);
	}
	return EXIT_OK;
}

COMMAND("topo", "Show a fabric, a workload's traffic on it, and its routes", run);
