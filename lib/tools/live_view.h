/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* --live and --http: watching a command that runs traffic. */

#include "otg/server/listen.h"
#include "tools/cli/flag.h"

struct live_request {
	bool in_terminal;
	const char *http; /* PORT or ADDRESS:PORT, or NULL */
	char **host_names;
};

extern const struct flag live_flags[];

struct live_view {
	struct live_monitor *monitor; /* for struct run_options; NULL if nobody watches */
	struct http_listener *listener;
	bool in_terminal;
};

/* The request outlives the view. Close it even if this fails. */
bool live_view_open(struct live_view *view, const struct live_request *request, GError **error);

/* After the last session has been closed. */
void live_view_close(struct live_view *view);
