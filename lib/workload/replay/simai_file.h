/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A SimAI or AICB workload, as its file has it. */

#include "workload/parallelism.h"

enum simai_pass {
	SIMAI_FORWARD,
	SIMAI_INPUT_GRADIENT,
	SIMAI_WEIGHT_GRADIENT,
	SIMAI_PASSES,
};

struct simai_row {
	uint32_t line;
	bool is_checkpoint; /* the forward pass can be run again from here... */
	bool recomputes;    /* ...before this row's backward pass */
	struct simai_work {
		double compute_ns;
		bool communicates;
		struct job_call call; /* its slot is an enum parallel_group */
	} passes[SIMAI_PASSES];
	double update_ns;
};

struct simai_file {
	struct degrees degrees; /* without `data` */
	uint32_t ranks;         /* or 0 */
	uint32_t header_line;
	GArray *rows;
};

/* Errors name the line, but not the file. `rows` is new even if this fails. */
bool simai_file_read(const char *path, struct simai_file *file, GError **error);
