/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One node of a rank's graph. The graph owns its nodes and knows their dependencies: it starts a
 * node when the rank's earlier ones allow, so it need hold only those that are under way.
 */

#include "coll/barrier.h"
#include "coll/transfer.h"

enum node_kind {
	NODE_COMPUTE,
	NODE_COLLECTIVE,
	NODE_SEND,
	NODE_RECEIVE,
	NODE_BARRIER,
};

struct node {
	enum node_kind kind;
	void (*done)(struct node *node, time_ps now);
	/* The rank, as a member of the communicator. NODE_COMPUTE needs none. */
	const struct membership *membership;
	union {
		time_ps duration; /* NODE_COMPUTE */
		/*
		 * NODE_COLLECTIVE, NODE_SEND and NODE_RECEIVE. Ranks match them by `sequence`,
		 * which counts from 0 a communicator's collectives, or what one of its members
		 * sends to another. They run in that order, whatever the order in which they are
		 * started.
		 */
		struct {
			uint64_t sequence;
			uint64_t bytes;
			struct round round; /* names the operation, and labels the records */
			uint32_t peer;      /* the other member, of a send or a receive */
			uint32_t ordinal;   /* of a send, among the rank's in this round */
		};
		/* NODE_BARRIER */
		struct {
			const struct barrier_arrival *arrival; /* NULL if the rank only waits */
			struct barrier_opening
				opening; /* give its `barrier`; the rest is filled in */
		};
	};

	time_ps began; /* filled in: when it was started, or later when its turn came */

	/* The scheduler's own. */
	struct scheduler *scheduler;
	struct node_queue *queue;
	struct node *next;
	struct timer timer;
	struct transfer_waiter waiter;
};
