/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One rank's state in one communicator, while it uses it: its connections, and its nodes' turns. */

#include "coll/node.h"

/* Nodes that run one at a time. The list is by rising sequence, and begins with the running one. */
struct node_queue {
	struct node *head, *last;
	uint64_t sequence; /* whose turn it is */
};

struct peer {
	struct connection_state state;
	struct node_queue sends, receives;
	/* Of the step that is being generated. */
	uint64_t bytes_to_receive;
	bool will_send, will_receive;
};

/* One program of the member's collective. */
struct program_run {
	struct transfer_waiter waiter;
	struct program program;
	struct member *member;
	uint32_t step;
	uint32_t pending; /* transfers of the step */
	uint64_t sent;    /* transfers of the collective */
};

struct member {
	struct connection_owner owner;
	const struct membership *membership;
	struct node_queue collectives;
	struct program_run *runs; /* as many as any of its collectives has needed */
	uint32_t run_count, programs_running;
	bool has_joined; /* its connections over the interconnect know their twins */
	/* The step that is being generated: twice a peer's place, plus one if it is a send. */
	uint32_t *step_transfers, step_transfer_count;
	struct node *at_barriers;
	GSList *early_openings; /* of struct barrier_opening, which no node waited for yet */
	struct peer peers[];    /* one for each connection */
};

struct member *member_new(struct transfer_context *context, const struct membership *membership,
                          struct xpu *xpu);
void member_free(struct member *member);

struct peer *member_peer(struct member *member, uint32_t program, uint32_t peer);

/*
 * Begin a collective, a send or a receive whose turn has come. It ends by `node->waiter`, unless
 * there is nothing to wait for: then this returns true.
 */
bool member_run(struct member *member, struct node *node, time_ps now);
