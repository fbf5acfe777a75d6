/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The inside of a fabric. Shards and switches are nodes, and each belongs to one worker. Time
 * advances in windows no longer than the shortest link delay, so nothing that a node sends can
 * matter to another within the same window, and the order in which they run changes no result.
 */

#include "fabric/direct_link.h"
#include "fabric/edge.h"
#include "fabric/pool.h"
#include "fabric/switch/state.h"
#include "fabric/threads.h"
#include "fabric/wake_tree.h"

/* The least and most room that a shard is offered at once. */
#define LEAST_BURST 8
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
};

struct host {
	struct frame_queue inbox;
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
};

/* Where a node is. */
struct node_slot {
	struct worker *worker;
	uint32_t index;
};

struct worker {
	_Alignas(128) struct pool pool;
	struct node *nodes;
	struct wake_tree wake;
	uint32_t node_count;
	uint32_t nodes_run;      /* in the last window */
	struct cable **crossing; /* those whose outboxes hold frames */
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
	void *context;
	time_ps now, until, window, shortest_delay;
	bool delays_differ; /* some link's is not the testbed's link_delay */
	struct faults *faults;
	time_ps next_deadlock_check;
	char *deadlock;
};

static inline struct fabric_switch *fabric_switch_at(const struct fabric *fabric, uint32_t node)
{
	return fabric->switches[node - fabric->common.topology->host_count];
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
