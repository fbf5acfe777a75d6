/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which ports an operation uses, and the most that they could carry. */

#include "plan/plan.h"

struct operation_ports {
	GArray *ports; /* of uint32_t, each once */
	/*
	 * The bus bandwidth at which the first port fills, or NaN. Each member spreads its
	 * traffic evenly over its NICs.
	 */
	double ideal_gbytes;
};

/* An array with an entry for each operation. The caller frees it, and each entry's `ports`. */
struct operation_ports *operation_ports_find(const struct plan *plan);
