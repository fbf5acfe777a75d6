/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What users of nccl-tests type: its programs' names, and the flags that bench lacks. */

#include "base/json.h"
#include "tools/cli/flag.h"

#define DEFAULT_WEIGHTS "2:1" /* of alltoallv */

/* const char *: one of the choices. A program of nccl-tests may also be typed as its path. */
extern const struct flag_kind flag_algorithm;

/* The choices of such a flag; a new list. */
char **bench_algorithms(void);

/*
 * A new `algorithm_type` object for one of those choices. If ranks may share hosts, a program's
 * name leaves the algorithm to the planner. `weights` is NULL, or the value of --shares.
 */
json_t *algorithm_type_new(const char *choice, bool shares_hosts, const char *weights,
                           GError **error);

/* They store nothing, so any table may have them as a group. */
extern const struct flag nccl_tests_flags[];
