/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A distribution of flow sizes: a GArray of points of its CDF, which is linear between them. */

#include <stdint.h>

#include "base/error.h"

#define SIZES_MAX_POINTS 100000

struct size_point {
	double bytes, percent;
};

/* A new list. */
char **sizes_names(void);

/* `text` is a built-in name, one size, or the path of a file in HPCC's format. */
GArray *sizes_load(const char *text, GError **error);

double sizes_mean(const GArray *sizes);

/* The size that this share of the flows, from 0 to 1, does not exceed. It is at least 1. */
uint64_t sizes_quantile(const GArray *sizes, double share);
