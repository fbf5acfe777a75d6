/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "plan/qp_map.h"

/* Refuses a plan whose shards, with all their QPs open at once, would not fit in memory. */
bool shards_fit_memory(const struct qp_map *qp_map, bool counts_paths, GError **error);

/* Before the shards are made: a large plan's go in huge pages, until pages_trim_heap(). */
void shards_prepare_memory(const struct qp_map *qp_map, bool counts_paths);
