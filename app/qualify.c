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
         "Run this suite of tests: quick has five tests that take seconds, standard has ten, and "
         "full has all eighteen",
         .initial = "standard", FLAG_CHOICES(SUITE_NAMES)},
	{"list", FLAG_AT(struct qualify_request, list), &flag_switch,
         .help = "List the tests of the suite instead of running them", .disables = all_but_suite},
	{"tests", FLAG_AT(struct qualify_request, options.tests), &flag_word_list,
         "Run these tests instead of a suite", .automatic = "the tests of --suite",
         .find_choices = qualify_test_names, .replaces = (const char *const[]){"suite", NULL}},
	{"profile", FLAG_AT(struct qualify_request, options.profile), &flag_path,
         .help = "Read changes to the tests' durations and pass limits from this JSON or YAML "
                 "file, called a profile"},
	{"soak", FLAG_AT(struct qualify_request, options.soak), &flag_duration,
         "Run the soak test for this long",
         .automatic = "the profile's soak.duration_s, or else 60s on DPDK ports and ten million "
                      "frames in virtual time",
         .min = MIN_SOAK, .max = MAX_SOAK_S * PS_PER_S},
	{SEED_FLAG(struct qualify_request, options.seed)},
	{CC_FLAG(struct qualify_request, options.cc)},
	{.heading = "Ports"},
	{OPTIONAL_TESTBED_FLAG(struct qualify_request, options.testbed)},
	{SET_FLAG(struct qualify_request, options.set)},
	{"ports", FLAG_AT(struct qualify_request, options.ports), &flag_number,
         "Test with this many ports, starting from the testbed's first", .initial = "0",
         .automatic = "all the ports of the testbed, or 8 on the built-in fabric", .min = 2,
         .max = QUALIFY_MAX_PORTS},
	{SPEED_FLAG(struct qualify_request, options.speed_gbps)},
	{ANY_MTU_FLAG(struct qualify_request, options.mtu)},
	{VLAN_FLAG(struct qualify_request, options.vlan)},
	{ROUTED_FLAG(struct qualify_request, options.routed)},
	{RX_REORDERING_FLAG(struct qualify_request, options.rx_reordering)},
	{.heading = "The device under test"},
	{"dut-command", FLAG_AT(struct qualify_request, options.dut_command), &flag_text,
         "Run this program before and after each test. It must print the switch's identity, "
         "configuration and counters as JSON, for the report. No shell interprets COMMAND",
         .placeholder = "COMMAND"},
	{"link-command", FLAG_AT(struct qualify_request, options.link_command), &flag_text,
         "In the failover test, run this program to take a link between switches down and bring it "
         "back. The word down or up is added as the program's last argument",
         .placeholder = "COMMAND"},
	{"command-timeout", FLAG_AT(struct qualify_request, options.command_timeout),
         &flag_duration,
         "Stop the program of --dut-command or --link-command if it runs for longer than this",
         .initial = "60s", .min = PS_PER_MS, .max = 3600 * PS_PER_S,
         .given = FLAG_AT(struct qualify_request, options.has_command_timeout)},
	{FLAG_GROUP(struct qualify_request, live, live_flags)},
	{.heading = "Results"},
	{JSON_FLAG(struct qualify_request, json)},
	{"save", FLAG_AT(struct qualify_request, save), &flag_path,
         .help = "Also save the results in this file, as the JSON object that --json prints. A "
                 "later run can use the file as its --baseline"},
	{"baseline", FLAG_AT(struct qualify_request, options.baseline), &flag_path,
         .help = "Compare the results with an earlier qualification, which --save wrote to this "
                 "file, and mark what has got worse"},
	{"junit", FLAG_AT(struct qualify_request, junit), &flag_path,
         .help = "Also write the verdicts to this file as JUnit XML, for a CI system"},
	{HTML_FLAG(struct qualify_request, html)},
	{OVERWRITE_FLAG(struct qualify_request, overwrite)},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return qualify_command(options, error);
}

COMMAND("qualify", "Run ready-made tests on a switch, and say which it passes",
        struct qualify_request, flags, run);
