/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A flow list as another simulator's file has it, with nodes in place of ranks. */

#include "base/word_lines.h"
#include "plan/flow_list.h"

/* Far less than the clock's limit, and a double still tells nanoseconds apart. */
#define FLOW_FILE_MAX_START (86400 * PS_PER_S)

struct flow_file {
	GArray *flows;            /* of struct listed_flow */
	GArray *triggers_of_flow; /* of struct flow_triggers */
	GArray *triggers;         /* of struct trigger */
	uint32_t node_count;
	uint32_t skipped_s;
	bool counts_switches; /* its nodes are those of a topology file, and not only the hosts */
	GPtrArray *warnings;
};

struct flow_file *flow_file_new(void);
void flow_file_free(struct flow_file *file);
typedef struct flow_file flow_file_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(flow_file_t, flow_file_free)

/* For readers. */
bool word_to_flow_bytes(const struct word_lines *lines, unsigned index, uint64_t *bytes,
                        GError **error);
bool flow_file_add(struct flow_file *file, const struct word_lines *lines, struct listed_flow flow,
                   GError **error);

/* A copy, whose flows still have nodes, and which has no settings. */
struct flow_list *flow_file_list(const struct flow_file *file);
