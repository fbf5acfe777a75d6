/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/weights.h"

#include <stdbool.h>

GArray *weights_parse(const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, ":", -1);
	g_autoptr(GArray) weights = g_array_new(false, false, sizeof(double));
	guint64 number, total = 0;

	for (char **word = words; *word; word++) {
		if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, WEIGHT_MAX, &number,
		                                NULL))
			return NULL;
		g_array_append_vals(weights, &(double){(double)number}, 1);
		total += number;
	}
	return total ? g_steal_pointer(&weights) : NULL;
}

void weights_to_shares(const GArray *weights, double *shares, uint32_t members)
{
	double total = 0;

	for (uint32_t m = 0; m < members; m++)
		total += shares[m] = g_array_index(weights, double, MIN(m, weights->len - 1));
	for (uint32_t m = 0; m < members; m++)
		shares[m] /= total;
}
