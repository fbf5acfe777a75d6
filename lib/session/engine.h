/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What lasts as long as the process: the testbed, and its devices. */

#include "backend/backend.h"

struct engine {
	const struct testbed *testbed;
	struct dpdk_host *host; /* NULL on the built-in fabric */
};

struct engine *engine_open(const struct testbed *testbed, GError **error);
void engine_close(struct engine *engine);

/* The longest frame, without FCS, that every port carries. */
uint32_t engine_max_frame(const struct engine *engine);

/* Whether devices and their cables can carry the plan. An open session is not disturbed. */
bool engine_accepts(const struct engine *engine, const struct plan *plan, GError **error);

/* Whether the plan can run here, links and all. It sends nothing, but no session may be open. */
bool engine_check(struct engine *engine, const struct plan *plan, GPtrArray *warnings,
                  GError **error);

struct backend *engine_new_backend(struct engine *engine, const struct backend_request *request,
                                   GError **error);
