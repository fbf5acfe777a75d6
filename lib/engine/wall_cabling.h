/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "engine/layout.h"
#include "port/settings.h"

/* Refuse a location that the testbed lacks, and NICs that its cables or processes keep apart. */
bool wall_check_cabling(const struct device_settings *settings, const struct layout *layout,
                        GError **error);
