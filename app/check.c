/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/check/check.h"
#include "command.h"

static const struct flag flags[] = {
	{CONFIG_OPERAND(struct check_options, config)},
	{OPTIONAL_TESTBED_FLAG(struct check_options, testbed)},
	{SET_FLAG(struct check_options, set)},
	{CC_FLAG(struct check_options, cc)},
	{JSON_FLAG(struct check_options, json)},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return check_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("check", "Check a config and a testbed, or list this server's NICs", struct check_options,
        flags, run);
