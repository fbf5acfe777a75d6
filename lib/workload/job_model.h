/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One step of a job, without packets. The ranks walk their real graphs. A collective begins when
 * its last member has called it, moves as one fluid, and ends for all its members at once.
 */

#include "metrics/record.h"
#include "workload/demand.h"

#define JOB_MAX_STEP_DAYS 30

struct modelled_step {
	time_ps time;
	double network_bytes;
};

/*
 * `records`, which may be NULL, gets those of a run, with one RECORD_TRANSFER for all that an
 * operation moves in one way. Fails if ranks wait for one another for ever.
 */
bool job_model_run(const struct plan *plan, struct model_network *network,
                   struct record_sink *records, struct modelled_step *step, GError **error);
