/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The ranks of a job on one scheduler. Each walks its graph, and meets the others between steps. */

#include "coll/scheduler.h"

struct job_steps;

/* As workload_graphs_new() and workload_graphs_free(). */
struct job_steps *job_steps_new(struct scheduler *scheduler, const struct scheduler_setup *setup);
void job_steps_free(struct job_steps *steps);
