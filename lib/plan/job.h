/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Makes a job the workload of a plan that has the job's ranks and no workload yet. */

#include "plan/plan.h"

struct job_settings {
	struct transport_settings transport;
	uint32_t steps;
};

/* The job has passed job_check(). The plan holds a reference to it. */
void plan_add_job(struct plan *plan, struct job *job, const struct job_settings *settings);
