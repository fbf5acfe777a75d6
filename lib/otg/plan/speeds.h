/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* OTG's layer1 speeds. */

#include "base/error.h"

/* `speed` is a value of the schema's enum. */
double speed_bps(int speed);

/* Its name in a config, such as "speed_400_gbps". Fails, listing them, if there is none. */
const char *speed_name(unsigned gbps, GError **error);
