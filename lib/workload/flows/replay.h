/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A flow file, replayed between a plan's ranks. Errors and warnings name the file. */

#include "fabric/topology/file.h"
#include "plan/plan.h"
#include "workload/flows/flow_file.h"
#include "workload/replay/settings.h"

struct flow_file *flow_file_read(const struct replay *replay, enum replay_format format,
                                 GError **error);

/* The ranks that it needs. `topology` may be NULL. */
uint32_t flow_file_rank_count(const struct flow_file *file, const struct topology_file *topology);

bool plan_add_flow_file(struct plan *plan, const struct flow_file *file, const char *path,
                        const struct topology_file *topology, const struct flow_settings *settings,
                        GError **error);
