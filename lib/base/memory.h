/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How much more memory this process can take before an allocation fails or the kernel ends it. */

#include <stdint.h>

#include "base/error.h"

struct memory_room {
	uint64_t bytes;
	const char *limit; /* follows "is left", in a message */
};

/* The least that the machine, the process's cgroups and its resource limits allow. */
struct memory_room memory_room(void);

/* Refuses, with both figures, to take more than that. `subject` comes before "needs". */
bool memory_check(const char *subject, uint64_t bytes, GError **error);
