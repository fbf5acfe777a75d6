/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/json.h"

#define DSCP_VALUES 64

/* For the declaration of a key that holds such a map. */
#define DSCP_MAP_VALUES                                                                     \
	.takes = "an object that gives DSCPs from 0 to 63 a priority from 0 to 7, such as " \
		 "`{\"26\": 5}`",                                                           \
	.automatic = "the DSCP divided by 8, which also holds for each DSCP that is not listed"

/* Priority is DSCP / 8, but for what `object` lists, as in {"26": 5}. `object` may be NULL. */
bool dscp_map_read(json_t *object, const char *path, uint8_t priorities[DSCP_VALUES],
                   GError **error);
