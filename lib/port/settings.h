/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/json.h"

/* The testbed's `ports`, `cores` and `dpdk` members, validated. */
struct device_settings;

/* Any but `ports` may be NULL. They must outlive the settings. */
struct device_settings *device_settings_read(json_t *ports, json_t *cores, json_t *dpdk,
                                             GError **error);
void device_settings_free(struct device_settings *settings);
