/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One rank's state in one communicator, while it uses it: its connections, and its nodes' turns. */

#include "coll/node.h"

/* Nodes that run one at a time. The list is by rising sequence, and begins with the running one. */
struct node_queue {
	struct node *head, *last;
	uint64_t sequence; /* whose turn it is */
};

/* One program of the member's collective. */
struct program_run {
	struct transfer_waiter waiter;
	struct program program;
	struct member *member;
	uint32_t step;
	uint32_t pending; /* transfers of the step */
	uint32_t sends;   /* among those */
	uint64_t sent;    /* in the earlier steps of the collective */
};

struct member {
	struct connection_owner owner;
	const struct membership *membership;
	struct node_queue collectives;
	struct program_run *runs; /* as many as any of its collectives has needed */
	uint32_t run_count, programs_running;
	bool has_joined; /* its connections over the interconnect know their twins */
	/* The step that is being generated: twice a connection's place, plus one for a send. */
	uint32_t *step_transfers, step_transfer_count;
	uint8_t *in_step; /* by the same numbers: whether `step_transfers` has it */
	/* Likewise, the sends and receives that wait their turn. NULL before the first. */
	struct node_queue *peer_queues;
	struct node *at_barriers;
	GSList *early_openings; /* of struct barrier_opening, which no node waited for yet */
	struct connection_state connections[];
};

struct member *member_new(struct transfer_context *context, const struct membership *membership,
                          struct xpu *xpu);
void member_free(struct member *member);

/* Fetch what the next step of a ring reads: pass 0 to 2, in that order. */
void member_prefetch(const struct member *member, unsigned pass);

struct connection_state *member_connection(struct member *member, uint32_t program, uint32_t peer);

/* Where a collective, a send or a receive waits for its turn. */
struct node_queue *member_queue(struct member *member, const struct node *node);

/*
 * Begin a collective, a send or a receive whose turn has come. It ends by `node->waiter`, unless
 * there is nothing to wait for: then this returns true.
 */
bool member_run(struct member *member, struct node *node, time_ps now);
