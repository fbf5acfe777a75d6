/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "engine/plan.h"
#include "engine/testbed.h"

/*
 * Validate an OTG config. `cc` is the value of --cc, or NULL. Errors give the JSON path and the
 * cause. The plan keeps a reference to `config`.
 */
struct plan *otg_plan(json_t *config, const struct testbed *testbed, const char *cc,
                      GError **error);
