/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/command.h"

#include "report/answer.h"

static bool check_choices(const struct topo_options *options, GError **error)
{
	const struct topo_request *request = &options->request;

	if (options->json + options->dot + options->print_config > 1)
		return input_error(error, "choose one of --json, --dot and --print-config");
	if (options->print_config && (!request->lstopo || request->views || request->route))
		return input_error(error, "--print-config goes with --lstopo, and with no view");
	if (!request->config && (!request->lstopo || request->testbed || request->views ||
	                         request->route || options->dot || options->print_config))
		return input_error(error,
		                   "a CONFIG is needed, except to list a host with --lstopo");
	return true;
}

bool topo_command(const struct topo_options *options, GError **error)
{
	struct topo_request request = options->request;

	if (!check_choices(options, error))
		return false;
	if (options->dot && !request.views)
		request.views = "physical,load";

	g_autoptr(json_t) description = topo_describe(&request, error);
	json_t *tables = json_object_get(description, "tables");
	json_t *warnings = json_object_get(description, "warnings");

	if (!description)
		return false;
	answer_warn(warnings);
	if (options->print_config) {
		json_dumpf(json_object_get(description, "config"), stdout, JSON_INDENT(2));
		putchar('\n');
	} else if (options->json) {
		answer_json(warnings, "tables", tables);
	} else if (options->dot) {
		return topo_graphviz(tables, stdout, error);
	} else {
		topo_text(tables, stdout);
	}
	return true;
}
