/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/standard_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void standard_streams_guard(void)
{
	/* The next file would take a closed one's number. Results must still fail to print. */
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_RDWR);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static bool reader_has_gone(void)
{
	struct pollfd output = {.fd = STDOUT_FILENO};

	return poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP);
}

bool standard_output_flush(GError **error)
{
	/* stdio remembers that an earlier write failed, but not why. */
	const char *cause = fflush(stdout) == 0 ? "a write failed" : g_strerror(errno);

	return !ferror(stdout) || reader_has_gone() ||
	       run_error(error, "standard output: %s", cause);
}
