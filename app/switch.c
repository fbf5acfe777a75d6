/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/switch_command.h"

static const struct flag flags[] = {
	{TESTBED_FLAG(struct switch_options, testbed), .is_required = true},
	{SET_FLAG(struct switch_options, set)},
	{DURATION_FLAG(struct switch_options, duration)},
	{SEED_FLAG(struct switch_options, seed)},
	{OUT_FLAG(struct switch_options, out)},
	{OVERWRITE_FLAG(struct switch_options, overwrite)},
	{JSON_FLAG(struct switch_options, output.json)},
	{TABLES_FLAG(struct switch_options, output.tables), .initial = "switch_ports,drops"},
	{0},
};

static enum exit_status run(const void *options, GError **error)
{
	return switch_command(options, error) ? EXIT_OK : EXIT_FAILED;
}

COMMAND("switch", "Run rocemu's switch model as a software switch between DPDK ports",
        struct switch_options, flags, run);
