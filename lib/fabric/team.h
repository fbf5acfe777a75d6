/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Threads that run one job together, again and again. The caller is member 0. */

#include "base/error.h"

struct team;

typedef void team_job(void *context, unsigned member);

struct team *team_new(unsigned size, team_job *job, void *context, GError **error);
void team_free(struct team *team);

/* Returns once every member has run the job. */
void team_run(struct team *team);
