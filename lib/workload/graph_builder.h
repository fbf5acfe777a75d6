/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Builds one graph of a job, node by node. */

#include "base/index.h"
#include "coll/job.h"

typedef struct graph_builder graph_builder_t;

/* `place` is that of struct job_graph. */
struct graph_builder *graph_builder_new(struct job *job, const char *place);
void graph_builder_free(struct graph_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graph_builder_t, graph_builder_free)

/*
 * Each adds a node and returns its number, which counts from 0. A node beyond one of the limits of
 * coll/job.h is left out, as are all later ones, and graph_builder_finish() says so.
 */
uint32_t graph_add_compute(struct graph_builder *builder, uint64_t label, enum job_node_kind kind,
                           enum job_phase phase, time_ps duration);
uint32_t graph_add_call(struct graph_builder *builder, uint64_t label, struct job_call call);

/* The last node waits for this earlier one. NO_INDEX, and a repetition, are passed over. */
void graph_add_dependency(struct graph_builder *builder, uint32_t node);

/* A node that ends when both of these have. Either may be NO_INDEX, and then it is the other. */
uint32_t graph_join(struct graph_builder *builder, uint64_t label, uint32_t first, uint32_t second);

/* Whether a limit has been passed, so that a reader need not go on. */
bool graph_builder_is_full(const struct graph_builder *builder);

/* For graph_add_compute(). At 0 TFLOP/s compute is left out, and takes no time. */
time_ps time_for_flops(double flops, double tflops);

/* Give the graph to the job. Returns its number, or NO_INDEX with an error. */
uint32_t graph_builder_finish(struct graph_builder *builder, GError **error);
