/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/command.h"

static bool check_choices(const struct topo_options *options, GError **error)
{
	const struct topo_request *request = &options->request;

	if (options->json + options->dot + options->print_config > 1)
		return input_error(error, "choose one of --json, --dot and --print-config");
	if (options->print_config && (!request->lstopo || request->views || request->route))
		return input_error(error, "--print-config: this option needs --lstopo, and cannot "
		                          "be combined with --view or --route");
	if (!request->config &&
	    (!request->lstopo || request->testbed || request->set || request->views ||
	     request->route || options->dot || options->print_config))
		return input_error(
			error, "a CONFIG is needed, such as `rocemu bench all_reduce "
			       "--print-config` prints; only --lstopo by itself works without one");
	return true;
}

bool topo_command(const struct topo_options *options, GError **error)
{
	struct topo_request request = options->request;

	if (!check_choices(options, error))
		return false;
	if (options->dot && !request.views)
		request.views = "physical,load";

	enum topo_format format = TOPO_TEXT;

	if (options->print_config)
		format = TOPO_CONFIG;
	else if (options->json)
		format = TOPO_JSON;
	else if (options->dot)
		format = TOPO_GRAPHVIZ;
	return topo_print(&request, format, error);
}
