/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Several processes under MPI. Process 0 leads: it alone reads files, runs the session and writes
 * results. The others follow: they open their own ports and run their own shards.
 */

#include "plan/plan.h"
#include "plan/testbed.h"

/* Does nothing unless an MPI launcher has started several processes. */
bool cluster_join(GError **error);
void cluster_leave(void);

/* 0 and 1 if there is no cluster. */
uint32_t cluster_process(void);
uint32_t cluster_size(void);

typedef struct plan *plan_maker(json_t *config, const struct testbed *testbed, const char *cc,
                                GError **error);

/* Do as process 0 says until it leaves. Fails if it is lost. */
bool cluster_follow(plan_maker *make_plan, GError **error);
