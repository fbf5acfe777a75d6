/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/json.h"

/* The testbed's `fabric` object, validated. */
struct fabric_settings;

/* `object` may be NULL for the defaults, and must outlive the settings. */
struct fabric_settings *fabric_settings_read(json_t *object, GError **error);
void fabric_settings_free(struct fabric_settings *settings);
