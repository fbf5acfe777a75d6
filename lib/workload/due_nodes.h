/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Ends nodes at their times. Ranks that run in step give thousands the same time, so those share a
 * timer, and end in the order in which they were given.
 */

#include "coll/node.h"

struct due_nodes;

struct due_nodes *due_nodes_new(struct heap *timers);
void due_nodes_free(struct due_nodes *nodes);

/* It uses the node's `next`. */
void due_nodes_add(struct due_nodes *nodes, struct node *node, time_ps due);
