/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "plan/plan.h"
#include "plan/testbed.h"

/*
 * Validate an OTG config. `cc` is the value of --cc, or NULL. Errors give the JSON path and the
 * cause. The plan keeps a reference to `config`.
 */
struct plan *otg_plan(json_t *config, const struct testbed *testbed, const char *cc,
                      GError **error);

/*
 * generate_config: a new config, which is `stored` (it may be NULL) with the ports, devices and
 * bindings that the infrastructure in `request`, a ConfigGenerateRequest, calls for.
 */
json_t *otg_generate_config(json_t *stored, json_t *request, GError **error);
