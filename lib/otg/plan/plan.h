/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "otg/proto/config.pb-c.h"
#include "plan/plan.h"
#include "plan/testbed.h"

/*
 * Validate an OTG config. `cc` is the value of --cc, or NULL. Errors give the JSON path and the
 * cause. The plan keeps the config as text, which is a tenth of the size of its tree.
 */
struct plan *otg_plan(json_t *config, const struct testbed *testbed, const char *cc,
                      GError **error);

/* The same of a file, which errors name. */
struct plan *otg_plan_file(const char *path, const struct testbed *testbed, const char *cc,
                           GError **error);

/* The same of a decoded config, in which it fills in the choices that were left to default. */
struct plan *otg_plan_message(Otg__Config *config, const struct testbed *testbed, const char *cc,
                              GError **error);
