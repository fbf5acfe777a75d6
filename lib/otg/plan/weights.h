/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The weights of an uneven all-to-all, such as "4:1": one for each member, and the last repeats. */

#include <stdint.h>

#include <glib.h>

#define WEIGHT_MAX 1000000
#define WEIGHTS_ALLOWED \
	"whole numbers from 0 to " G_STRINGIFY(WEIGHT_MAX) " with colons between, not all 0"

/* A new array of double, or NULL if the text is not WEIGHTS_ALLOWED. */
GArray *weights_parse(const char *text);

/* There are no more weights than members. */
void weights_to_shares(const GArray *weights, double *shares, uint32_t members);
