/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The values of command-line flags. An error names the flag. */

#include "base/error.h"
#include "base/time.h"

bool flag_in_range(const char *flag, int64_t value, int64_t min, int64_t max, GError **error);

/* From 1 to `max` bytes, which is a whole number of GiB. */
bool flag_size(const char *flag, const char *text, uint64_t max, uint64_t *bytes, GError **error);

/* More than 0. */
bool flag_duration(const char *flag, const char *text, time_ps *duration, GError **error);

/* OTG's name for the value of --speed, or NULL. */
const char *flag_speed(int gbps, GError **error);
