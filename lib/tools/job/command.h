/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What `train` and `replay` share: a job's ranks get hosts and ports from flags, and run it. */

#include "tools/endpoints.h"
#include "tools/exit_status.h"
#include "tools/flows/options.h"
#include "tools/run_request.h"
#include "workload/replay/replay.h"
#include "workload/train/training.h"

union job_source {
	struct training training;
	struct replay replay;
};

/* All that a sweep may vary. */
struct job_options {
	union job_source source;
	uint32_t steps;
	struct endpoint_options endpoints;
	struct flow_list_options list; /* of a replay */
	/* The command's own. */
	struct job_cache *cache;
	struct flow_file_cache *flow_file_cache;
};

struct job_request {
	struct job_options options;
	bool predict;
	struct run_request run;
};

struct job_kind {
	const struct flag *flags; /* of struct job_options */
	struct job *(*make)(const union job_source *source, GError **error);
};

/* Of struct job_request, but for its options and --tables. */
extern const struct flag job_run_flags[];

enum exit_status run_job(const struct job_kind *kind, const struct job_request *request,
                         GError **error);
