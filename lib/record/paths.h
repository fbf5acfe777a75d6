/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The table `paths`: what each entropy value of an MRC QP carried. */

#include "metrics/nic_tables.h"
#include "record/options.h"
#include "report/results.h"
#include "shard/path_counts.h"

struct path_recorder;

/* NULL if the run has no such table. */
struct path_recorder *path_recorder_new(const struct qp_map *qp_map, struct results *results,
                                        const struct recorder_options *options);
void path_recorder_free(struct path_recorder *recorder);

/* The rows of a QP that sends, in place of any earlier ones. `qpair` is its row in `qpairs`. */
void path_recorder_write(struct path_recorder *recorder, const struct path_counts *counts,
                         uint32_t qp, uint32_t size_index, const struct qpairs_row *qpair);

/* NULL, or which QPs the table lacks. The caller frees it. */
char *path_recorder_warning(const struct path_recorder *recorder);
