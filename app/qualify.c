/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/qualify/command.h"

static bool all_but_suite(const struct flag *option, char **texts G_GNUC_UNUSED)
{
	return !g_str_equal(option->name, "suite");
}

static const struct flag flags[] = {
	{.heading = "Tests"},
	{"suite", FLAG_AT(struct qualify_request, options.suite), &flag_choice,
         "Which tests to run: five that take seconds, ten, or all eighteen", .initial = "standard",
         FLAG_CHOICES(SUITE_NAMES)},
	{"list", FLAG_AT(struct qualify_request, list), &flag_switch,
         .help = "List the tests of the suite, and run none", .disables = all_but_suite},
	{"tests", FLAG_AT(struct qualify_request, options.tests), &flag_word_list,
         "The tests to run", .automatic = "those of the suite", .find_choices = qualify_test_names,
         .replaces = (const char *const[]){"suite", NULL}},
	{"profile", FLAG_AT(struct qualify_request, options.profile), &flag_path,
         .help = "Changes to the tests' durations and thresholds"},
	{"soak", FLAG_AT(struct qualify_request, options.soak), &flag_duration,
         "How long the soak test lasts", .automatic = "what the profile says", .min = MIN_SOAK,
         .max = MAX_SOAK_S * PS_PER_S},
	{SEED_FLAG(struct qualify_request, options.seed)},
	{CC_FLAG(struct qualify_request, options.cc)},
	{.heading = "Ports"},
	{OPTIONAL_TESTBED_FLAG(struct qualify_request, options.testbed)},
	{SET_FLAG(struct qualify_request, options.set)},
	{"ports", FLAG_AT(struct qualify_request, options.ports), &flag_number,
         "How many ports to use", .initial = "0",
         .automatic = "all the testbed's, or 8 on the built-in fabric", .min = 2,
         .max = QUALIFY_MAX_PORTS},
	{SPEED_FLAG(struct qualify_request, options.speed_gbps)},
	{ANY_MTU_FLAG(struct qualify_request, options.mtu)},
	{VLAN_FLAG(struct qualify_request, options.vlan)},
	{ROUTED_FLAG(struct qualify_request, options.routed)},
	{RX_REORDERING_FLAG(struct qualify_request, options.rx_reordering)},
	{.heading = "The device under test"},
	{"dut-command", FLAG_AT(struct qualify_request, options.dut_command), &flag_text,
         "A program that prints the switch's identity, configuration and counters as JSON. It runs "
         "without a shell, before and after each test",
         .placeholder = "COMMAND"},
	{"link-command", FLAG_AT(struct qualify_request, options.link_command), &flag_text,
         "A program that sets a link between switches down or up for the failover test, as its "
         "last "
         "argument says",
         .placeholder = "COMMAND"},
	{"command-timeout", FLAG_AT(struct qualify_request, options.command_timeout),
         &flag_duration, "How long either program may take", .initial = "60s", .min = PS_PER_MS,
         .max = 3600 * PS_PER_S,
         .given = FLAG_AT(struct qualify_request, options.has_command_timeout)},
	{FLAG_GROUP(struct qualify_request, live, live_flags)},
	{.heading = "Results"},
	{JSON_FLAG(struct qualify_request, json)},
	{"save", FLAG_AT(struct qualify_request, save), &flag_path,
         .help = "Also write the object of --json to this file"},
	{"baseline", FLAG_AT(struct qualify_request, options.baseline), &flag_path,
         .help = "Mark what has got worse since the qualification that this file of --save holds"},
	{"junit", FLAG_AT(struct qualify_request, junit), &flag_path,
         .help = "Also write JUnit XML"},
	{HTML_FLAG(struct qualify_request, html)},
	{OVERWRITE_FLAG(struct qualify_request, overwrite)},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return qualify_command(options, error);
}

COMMAND("qualify", "Test a switch from outside, and give a verdict", struct qualify_request, flags,
        run);
