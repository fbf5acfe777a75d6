/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/json.h"

#define DSCP_VALUES 64

/* Priority is DSCP / 8, but for what `object` lists, as in {"26": 5}. `object` may be NULL. */
bool dscp_map_read(json_t *object, const char *path, uint8_t priorities[DSCP_VALUES],
                   GError **error);
