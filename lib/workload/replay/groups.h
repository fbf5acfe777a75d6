/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The process groups that traces name, and the job that the traces make with them. */

#include "base/json.h"
#include "workload/replay/trace.h"

/* Sends between two ranks keep their order only within a channel. Each is a group of all ranks. */
#define MAX_CHANNELS 64
#define GROUP_OF_ALL 0 /* channel c is the group GROUP_OF_ALL + c */

typedef struct process_groups process_groups_t;

/* The job's ranks have no graphs yet. */
struct process_groups *process_groups_new(struct job *job);
void process_groups_free(struct process_groups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(process_groups_t, process_groups_free)

/*
 * The number of the group that a rank's node names. Unless its members are listed, they are the
 * ranks that name it, which must come in rising order. NULL, "" and "0" are GROUP_OF_ALL.
 */
uint32_t process_groups_use(struct process_groups *groups, const char *name, uint32_t rank);

/*
 * `ranks` is a JSON array, and an empty one is all ranks. `source` says where it is from. The first
 * list of a group holds.
 */
bool process_groups_list(struct process_groups *groups, const char *name, const json_t *ranks,
                         const char *source, GError **error);

/* Give the job's ranks their traces, which are in order, and free them. A lone one stands for all.
 */
bool process_groups_finish_job(struct process_groups *groups, GPtrArray *traces, GError **error);
