/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/topo/command.h"

static const struct flag flags[] = {
	{CONFIG_OPERAND(struct topo_options, request.config)},
	{OPTIONAL_TESTBED_FLAG(struct topo_options, request.testbed)},
	{SET_FLAG(struct topo_options, request.set)},
	{SEED_FLAG(struct topo_options, request.seed)},
	{"view", FLAG_AT(struct topo_options, request.views), &flag_word_list, "The views to show",
         .automatic = "all but order; with --dot, physical and load; with --route, none",
         .choices = topo_view_names},
	{"route", FLAG_AT(struct topo_options, request.route), &flag_text,
         "Show the way from rank A to rank B", .placeholder = "A,B"},
	{"lstopo", FLAG_AT(struct topo_options, request.lstopo), &flag_path,
         "Give each XPU its nearest NIC, in the host that this file of lstopo's describes",
         .placeholder = "XML"},
	{"print-config", FLAG_AT(struct topo_options, print_config), &flag_switch,
         .help = "Print the config with those NICs bound"},
	{JSON_FLAG(struct topo_options, json)},
	{"dot", FLAG_AT(struct topo_options, dot), &flag_switch, .help = "Print a Graphviz graph"},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return topo_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("topo", "Show a fabric, a workload's traffic on it, and its routes", struct topo_options,
        flags, run);
