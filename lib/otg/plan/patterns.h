/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* OTG's patterns: the values that a header field takes. Their types differ, not their keys. */

#include "otg/plan/planner.h"

/* `field` has its place and, as `start`, its value if the pattern gives none. It may be NULL. */
bool read_pattern(struct planner *planner, const void *pattern, struct raw_field *field);

/* Whether it draws other values each time that the config is read. */
bool pattern_is_unseeded(const void *pattern);

static inline bool pattern_is_automatic(const void *pattern)
{
	return !pattern || chosen(pattern, "auto");
}

/* The digits of hexadecimal bytes, without 0x, spaces or colons; NULL if it refuses them. */
char *read_hex_digits(struct planner *planner, char *const *text);
