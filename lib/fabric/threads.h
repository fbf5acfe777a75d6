/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Threads that run one job together, again and again. The caller is thread 0. */

#include "base/error.h"

struct threads;

typedef void thread_job(void *context, unsigned index);

struct threads *threads_new(unsigned size, thread_job *job, void *context, GError **error);
void threads_free(struct threads *threads);

/* Returns once every thread has run the job. */
void threads_run(struct threads *threads);
