/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "base/time.h"

#define DURATION_MAX (100 * 86400 * PS_PER_S)

/* "4096" or "1.5M": bytes, with an optional binary suffix K, M, G or T. A part of a byte is cut. */
bool size_parse(const char *text, uint64_t *bytes);

/* "10ms": a number and one of ns, us, ms, s, min and h, up to DURATION_MAX. */
bool duration_parse(const char *text, time_ps *duration);

/* Returned by value, so that `size_text(bytes).text` can be an argument of printf. */
struct quantity_text {
	char text[24];
};

/* In the largest unit that gives a whole number. A duration is cut to nanoseconds. */
struct quantity_text size_text(uint64_t bytes);
struct quantity_text duration_text(time_ps duration);
