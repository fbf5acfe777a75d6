/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"
#include "tools/perftest/command.h"

static enum exit_status run(const void *options, GError **error)
{
	return perftest_command(options, error);
}

COMMAND("perftest", "Be the client or server of ib_write_bw, ib_send_bw or ib_read_bw",
        struct perftest_settings, perftest_flags, run);
