/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the live view serves over HTTP, apart from the server that carries it. */

#include "report/live/monitor.h"

/* The page may fetch only the site's own paths, and no other page may frame it. */
#define LIVE_CONTENT_POLICY                                                                     \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src " \
	"data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

struct live_resource {
	const char *path, *type;
	/* One of these. */
	const unsigned char *text;
	char *(*format)(const struct live_sample *sample);
};

/* Or NULL. */
const struct live_resource *live_resource_at(const char *path);

/* A new text. Any thread may call it, and it never waits for the session. */
char *live_resource_text(const struct live_resource *resource, struct live_monitor *monitor);
