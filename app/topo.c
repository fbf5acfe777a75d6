/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/topo/command.h"

static const struct flag flags[] = {
	{CONFIG_OPERAND(struct topo_options, request.config)},
	{OPTIONAL_TESTBED_FLAG(struct topo_options, request.testbed)},
	{SET_FLAG(struct topo_options, request.set)},
	{SEED_FLAG(struct topo_options, request.seed)},
	{"view", FLAG_AT(struct topo_options, request.views), &flag_word_list,
         "Show these views: physical is the switches and links, logical is the bytes between "
         "ranks, load is the bytes on each link, deadlock tells whether PFC can deadlock, and "
         "order proposes a better order of the ranks",
         .automatic =
                 "every view but order; or physical and load with --dot; or no view with --route",
         .choices = topo_view_names},
	{"route", FLAG_AT(struct topo_options, request.route), &flag_text,
         "Show the links that traffic crosses from rank A to rank B", .placeholder = "A,B"},
	{"lstopo", FLAG_AT(struct topo_options, request.lstopo), &flag_path,
         "Read a host's layout from this XML file, which lstopo wrote, and give each XPU (GPU) its "
         "nearest NIC",
         .placeholder = "XML"},
	{"print-config", FLAG_AT(struct topo_options, print_config), &flag_switch,
         .help = "With --lstopo, print the config with each rank bound to its nearest NIC"},
	{JSON_FLAG(struct topo_options, json)},
	{"dot", FLAG_AT(struct topo_options, dot), &flag_switch,
         .help = "Print a Graphviz graph instead of tables"},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return topo_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("topo", "Show a fabric's links and routes, and the load that a config adds",
        struct topo_options, flags, run);
