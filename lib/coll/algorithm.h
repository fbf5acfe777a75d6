/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "coll/workload.h"

struct program;

struct algorithm {
	const char *name; /* OTG's */
	/* bus_bw / algo_bw, as nccl-tests defines it. */
	double (*bus_factor)(uint32_t members);
	bool rooted; /* all the data crosses the root's link */

	/* The rest is for coll/program.h. */
	uint32_t program_count;
	uint32_t (*chunks)(uint32_t members, uint64_t bytes);
	/* Emit the pieces of one step, perhaps none. Returns false beyond the last step. */
	bool (*step)(struct program *program, uint32_t step);
	/* Emit the pieces of all steps, in bulk and in any order. NULL if the steps are few. */
	void (*outline)(struct program *program);
};

const struct algorithm *algorithm_get(enum algorithm_id id);

/*
 * Sets busy[m] for each member whose link bus_bw describes, and clears it for the others. Busy
 * members on one port share its rate. In a gather that is the root alone, although it receives.
 */
void operation_busy_members(const struct operation *operation, bool *busy);
