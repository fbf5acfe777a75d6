/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What users of nccl-tests type: the names of its programs, and those of its flags that bench
 * lacks. */

#include "tools/cli/flag.h"

/* const char *: a name as OTG has it, from that, or from the name or path of a nccl-tests program.
 */
extern const struct flag_kind flag_algorithm;

/* The choices of such a flag; a new list. */
char **bench_algorithms(void);

/* The OTG name that one of those choices stands for. */
const char *algorithm_otg_name(const char *choice);

/* They store nothing, so any table may have them as a group. */
extern const struct flag nccl_tests_flags[];
