/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "coll/job.h"

/*
 * Refuses a job whose calls do not pair up: ranks that disagree on a group's collectives, a send
 * with no receive, and the like. Ranks that wait for one another are found by job_model_run().
 */
bool job_check(const struct job *job, GError **error);
