/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The inside of a fabric. Shards and switches are nodes, and each belongs to one worker. A node
 * may run up to the shortest link delay beyond its neighbours, since nothing that they have yet to
 * send can reach it sooner. So the order in which nodes run changes no result.
 *
 * A switch is odd if an odd number of links lie between it and the nearest test port. In a Clos
 * fabric every link joins an odd node to an even one. The two kinds then overtake each other in
 * turn, and each node runs for two link delays at a time:
 *
 *   odd:   ---1--->|-------3------->|-------5------->|
 *   even:  -------2------->|-------4------->|-------6------->|
 */

#include "fabric/direct_link.h"
#include "fabric/edge.h"
#include "fabric/pool.h"
#include "fabric/switch/state.h"
#include "fabric/threads.h"
#include "fabric/wake_tree.h"

/* The least and most room that a shard is offered at once. */
#define LEAST_BURST 4
#define USUAL_BURST 24
#define MOST_BURST 64

struct worker;
struct node;

/* One direction of a link. */
struct cable {
	struct frame_queue *out;   /* the inbox, or an outbox if another worker owns that */
	struct frame_queue *inbox; /* the receiver's */
	struct wake_path wake;     /* the receiver's */
	/* A switch's set of ports with arrivals, and the port; or NULL. */
	struct index_set *arriving;
	uint32_t port;
	struct queue_store *store; /* of the inbox */
};

struct host {
	_Alignas(CACHE_LINE) struct frame_queue inbox;
	struct cable cable;
	struct worker *worker;
	time_ps delay;
	uint32_t next_of_shard; /* or NO_INDEX */
	bool impaired;          /* `direct` is down, or loses frames */
	struct frame_queue outbox;
	struct direct_link direct; /* if its link leads to another test port */
};

struct node {
	struct fabric_switch *sw; /* NULL: a shard */
	struct cable *cables;     /* of a switch, by port */
	uint32_t shard, first_host;
	/* A switch's own shards have links to no other node, and follow it in its worker. */
	uint16_t own_shard_count; /* of a switch */
	uint16_t after_switch;    /* of such a shard: by how many places; else 0 */
	bool is_odd;
	time_ps window_end; /* when the shard last ran */
};

/* Where a node is. */
struct node_slot {
	struct worker *worker;
	uint32_t index;
};

/* Late nodes have a neighbour in another worker that may have to run first. */
enum node_set {
	EARLY_NODES = 1,
	LATE_NODES = 2,
	ALL_NODES = EARLY_NODES | LATE_NODES,
};

/* What the shards that hang on a single switch do in a window. */
enum own_shards {
	OWN_RUN,
	OWN_WAIT,     /* for the next window */
	OWN_CATCH_UP, /* and then run, so that they come into the cache once for both windows */
};

struct worker {
	_Alignas(128) struct pool pool;
	struct queue_store store;
	struct node *nodes;
	struct wake_tree wake;
	uint32_t node_count;
	uint32_t first_late_group;         /* of the wake tree */
	uint32_t nodes_run[ALL_NODES + 1]; /* the last time that each set ran */
	struct cable **crossing;           /* those whose outboxes hold frames */
	uint32_t crossing_count;
	struct index_set in_pfc;        /* the nodes that may have ports in PFC */
	struct fault_losses unroutable; /* by its switches */
};

struct faults;

struct fabric {
	struct switch_common common;
	struct host *hosts;
	struct fabric_switch **switches;
	struct node_slot *shard_slots, *switch_slots;
	struct worker *workers;
	unsigned worker_count;
	struct threads *threads; /* NULL with one worker */
	time_ps (*run_shard)(void *context, uint32_t shard, time_ps now, time_ps until);
	void (*prefetch_shard)(void *context, uint32_t shard, unsigned pass); /* or NULL */
	time_ps (*step_end)(void *context, time_ps start);                    /* or NULL */
	void *context;
	time_ps now, window, shortest_delay;
	time_ps until, odd_until; /* how far the even and the odd nodes are to run */
	time_ps own_from;         /* where the switches' own shards are, in OWN_CATCH_UP */
	enum own_shards own;
	enum node_set running;
	bool alternates;    /* every link joins an odd node to an even one */
	bool delays_differ; /* some link's is not the testbed's link_delay */
	struct faults *faults;
	time_ps next_deadlock_check;
	char *deadlock;
};

static inline struct fabric_switch *fabric_switch_at(const struct fabric *fabric, uint32_t node)
{
	return fabric->switches[node - fabric->common.topology->host_count];
}

static inline struct node *node_at(struct node_slot slot)
{
	return &slot.worker->nodes[slot.index];
}

static inline void fabric_wake_slot(struct node_slot slot, time_ps at)
{
	struct wake_path path = wake_tree_path(&slot.worker->wake, slot.index);

	wake_path_lower(&path, at);
}

static inline void wake_receiver(const struct cable *cable)
{
	wake_path_lower(&cable->wake, cable->inbox->head->time);
	if (cable->arriving)
		index_set_add(cable->arriving, cable->port);
}

/* Once a window at most for a cable with an outbox. */
static inline void notify_receiver(struct worker *worker, struct cable *cable)
{
	if (G_LIKELY(cable->out == cable->inbox))
		wake_receiver(cable);
	else
		worker->crossing[worker->crossing_count++] = cable;
}
