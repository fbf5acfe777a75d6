/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "base/time.h"

#define DURATION_MAX (100 * 86400 * PS_PER_S)

/* 16 if the number at the start of the text begins with 0x, and otherwise 10: "010" is ten. */
unsigned number_base(const char *text);

/* A whole number in that base, from 0 to `max`. */
bool unsigned_parse(const char *text, uint64_t max, uint64_t *number);

/*
 * "4096", "1.5M" or "128MB": bytes, with an optional binary suffix K, M, G or T, which B or iB may
 * follow. A part of a byte is cut.
 */
bool size_parse(const char *text, uint64_t *bytes);

/* "400", "400G", "400Gb/s" or "1.6T". */
bool gbps_parse(const char *text, double *gbps);

/* "10ms": a number and one of ns, us, ms, s, min and h, up to DURATION_MAX. */
bool duration_parse(const char *text, time_ps *duration);

/* Returned by value, so that `size_text(bytes).text` can be an argument of printf. */
struct quantity_text {
	char text[24];
};

/* In the largest unit that gives a whole number. A duration is cut to nanoseconds. */
struct quantity_text size_text(uint64_t bytes);
struct quantity_text duration_text(time_ps duration);
