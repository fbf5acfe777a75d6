/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The state of a port, which the files of this folder share. */

#include "base/compiler.h"
#include "base/heap.h"
#include "nic/events.h"
#include "nic/sender.h"
#include "nic/settings.h"
#include "roce/qp.h"
#include "wire/neighbour.h"

/* A slot of the QP table. The transport's state follows, and then the congestion control's. */
struct nic_qp {
	struct sender sender; /* until its next hop is known, it is linked to that instead */
	struct impairment_state *impairments;
	uint32_t next_to_reply[REPLY_KINDS]; /* the place of the next in each queue, or 0 */
	uint32_t place;
	uint32_t timer_slot;
	uint32_t index;         /* its owner's name for it; in a free slot, the place of the next */
	uint32_t serial;        /* counts the ends of the QPs that have had the slot */
	uint8_t replies_queued; /* a bit for each enum reply */
	uint8_t calls;          /* into its transport that are under way, and keep the slot */
	uint8_t activity;       /* enum qp_activity */
	bool resolved : 1, connected : 1, failure_reported : 1, ended : 1;
	bool parked : 1, has_worked : 1;
	bool is_tracked : 1;    /* by the port's watcher */
	time_ps activity_since; /* the time before this has been counted */
	struct qp qp;
};

/* What the QPs of one port and one MTU share. */
struct qp_profile {
	struct pacer_profile pacer;
	struct nic_port *port;
	_Alignas(16) uint8_t receivers_state[]; /* if the algorithm has an on_receive */
};

struct reply_queue {
	uint32_t head, tail; /* places; `head` is 0 when it is empty */
	uint8_t priority;
};

/*
 * A sender with something to send is in one place: `waiting` until it is due, then `ready`, where
 * senders take turns, or `parked` while its priority is paused.
 */
struct arbiter {
	time_ps line_free;
	byte_time line;
	struct list_link ready, urgent;
	struct reply_queue replies[REPLY_KINDS];
	uint8_t turn_frames;
	uint8_t turn_used; /* frames sent by the head of `ready` */
	uint8_t stopped;   /* priorities that may not be sent */
	uint8_t blocked;
	bool has_retried;
	struct heap waiting;
	struct heap timers; /* an entry may be earlier than its QP's timer, never later */
	const struct nic_qp *last_sender;
	struct list_link parked[PRIORITIES];
};

/* Each priority's pause, as [from, until). */
struct pauses {
	time_ps next_change;
	uint8_t paused;
	uint8_t is_borrowed; /* from the worker that heard the pause, and counts its time */
	time_ps from[PRIORITIES], until[PRIORITIES];
};

struct receive_buffer {
	struct sender sender; /* of its pause frames */
	byte_time drain;      /* 0: the receiver keeps up */
	time_ps empty_at;
	time_ps refresh_at;
	uint8_t pausing; /* priorities */
};

struct neighbours {
	struct sender sender;
	struct neighbour *all; /* in the order in which they are asked */
	uint32_t *by_address;  /* places in `all`, counted from 1; open addressing */
	uint32_t count, room;  /* `by_address` has twice the room */
	uint32_t cursor;       /* the next to ask, or 0 between rounds */
	bool has_asked;        /* a whole round */
	bool has_given_up;     /* on any */
	time_ps round_at;
	uint32_t pending, pending_needed;  /* neither resolved nor given up */
	struct neighbour_message *answers; /* a ring, which grows up to the limit */
	uint32_t answer_room, answer_limit, first_answer, answer_count;
};

/* Slots of one size, which never move. */
struct qp_block {
	uint8_t *memory;
	uint32_t stride;
};

/* The slots of one size that no QP has. */
struct qp_pool {
	uint32_t stride;
	uint32_t free;               /* the place of the last one given back, or 0 */
	uint32_t unused, unused_end; /* places that have never been touched */
};

/*
 * Slots are named by places, counted from 1: first those of the reserved block, then those of the
 * chunks. Open QPs are found by open addressing.
 */
struct qp_table {
	struct qp_block reserved;
	uint32_t reserved_count;
	struct qp_entry {
		uint32_t hash, place;
	} * entries; /* at most half full */
	uint32_t entry_mask, count;
	uint16_t hot_bytes; /* of a slot, without the congestion control's state */
	/* Of the last QP opened, from which prefetching guesses. */
	uint8_t l3;
	bool renews;
	struct qp_block *chunks;
	uint32_t chunk_count, pool_count;
	struct qp_pool *pools;
};

struct nic {
	uint32_t index;
	const struct nic_settings *settings;
};

struct nic_port {
	struct arbiter arbiter;
	const struct nic_port_settings *settings;
	time_ps wall_time;
	struct qp_table qps;
	struct listener *run_listener; /* took the last raw frame, and takes runs */
	struct nic_qp *stream_qp;      /* or NULL */
	struct stream stream;
	uint8_t stream_priority;
	bool link_down, lacks_carrier, cannot_send; /* the last for either of the others */
	struct pauses pauses;
	struct receive_buffer buffer;
	struct port_counters counters; /* frames and bytes: only those that have no priority */
	struct listener *listeners;
	struct nic_events *events;
	struct nic_watcher *watcher; /* or NULL */
	struct neighbours neighbours;
	GHashTable *nic_by_index, *nic_by_ip;
	GPtrArray *profiles; /* of struct qp_profile */
	struct mac_addr mac; /* of its first NIC */
};

static inline uint8_t priority_of_class(const struct nic_port *port, uint8_t traffic_class)
{
	return port->settings->dscp_to_priority[traffic_class >> 2];
}

static inline const struct nic *port_nic(const struct nic_port *port, uint32_t index)
{
	return g_hash_table_lookup(port->nic_by_index, &index);
}

static inline struct nic_port *port_of(const struct nic_qp *qp)
{
	return CONTAINER_OF(qp->qp.pacer.profile, struct qp_profile, pacer)->port;
}

static inline bool nic_qp_is_ready(const struct nic_qp *qp)
{
	return qp->resolved && qp->connected;
}
