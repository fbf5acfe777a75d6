/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/qualify/command.h"

static bool every_option(const struct flag *option G_GNUC_UNUSED, char **texts G_GNUC_UNUSED)
{
	return true;
}

static const struct flag flags[] = {
	{.heading = "Tests"},
	{"list", FLAG_AT(struct qualify_request, list), &flag_switch,
         .help = "List the tests, and run none", .disables = every_option},
	{"tests", FLAG_AT(struct qualify_request, options.tests), &flag_word_list,
         "The tests to run", .automatic = "all of them", .find_choices = qualify_test_names},
	{"profile", FLAG_AT(struct qualify_request, options.profile), &flag_path,
         .help = "Changes to the tests' durations and thresholds"},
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
	{.heading = "Results"},
	{JSON_FLAG(struct qualify_request, json)},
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
