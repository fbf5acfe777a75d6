/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The tables of a job, from the records of a run or of a model of one. */

#include "coll/workload.h"
#include "metrics/record.h"
#include "report/results.h"

struct job_recorder;

/* Without line rates there is no ideal time. */
struct job_recorder *job_recorder_new(const struct workload *workload, struct results *results,
                                      bool unshaped);
void job_recorder_free(struct job_recorder *recorder);

/* It passes over the kinds that it does not need. `origin` is the tables' time zero. */
void job_recorder_put(struct job_recorder *recorder, const struct record *record, time_ps origin);

/* All the step's records have been put. */
void job_recorder_step_done(struct job_recorder *recorder, uint32_t step, time_ps duration);

/* Replace `model`, `operations` and `job_series`. */
void job_recorder_totals(struct job_recorder *recorder);
