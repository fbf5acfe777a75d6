/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The ports or the flows of a plan, by name. Both directions of a flow have the same one. */

#include "plan/plan.h"

struct name_index;

struct name_index *name_index_of_ports(const struct plan *plan);
struct name_index *name_index_of_flows(const struct plan *plan);
void name_index_free(struct name_index *index);

/*
 * The indexes that the names stand for, as uint32_t, in order and each once. No names stand for
 * all. An unknown name is an error at `path`.
 */
GArray *name_index_find(const struct name_index *index, char *const *names, size_t count,
                        const char *path, GError **error);
