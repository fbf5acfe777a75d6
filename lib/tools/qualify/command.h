/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/exit_status.h"
#include "tools/live_view.h"
#include "tools/qualify/qualify.h"

struct qualify_request {
	struct qualify_options options; /* without its callbacks */
	struct live_request live;
	const char *save, *junit, *html;
	bool list, json, overwrite;
};

/* Runs the tests, prints each result as it comes, and writes the files that were asked for. */
enum exit_status qualify_command(const struct qualify_request *request, GError **error);
