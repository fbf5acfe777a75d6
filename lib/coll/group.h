/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "coll/workload.h"

/* `members` is the order of the communicator's ranks to assume: usually its own. */
void group_init(struct group *group, const struct workload *workload,
                const struct operation *operation, const uint32_t *members);
void group_clear(struct group *group);
