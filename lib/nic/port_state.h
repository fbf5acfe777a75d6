/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The state of a port, and what its parts offer each other. */

#include "base/compiler.h"
#include "base/heap.h"
#include "nic/nic.h"
#include "roce/qp.h"
#include "wire/neighbour.h"
#include "wire/pause.h"

struct impairment_state;

/* A QP on a port. */
struct nic_qp {
	struct sender sender;
	struct nic_port *port;
	struct impairment_state *impairments;
	uint32_t next_reply[REPLY_KINDS]; /* links are places in the port's table */
	uint32_t place;
	uint32_t timer_slot;
	uint8_t replies_queued; /* a bit for each enum reply */
	bool resolved, connected, failure_reported;
	uint32_t index; /* its owner's name for it */
	uint32_t next_of_neighbour;
	struct qp qp;
	_Alignas(16) uint8_t cc_state[];
};

void nic_qp_update(struct nic_qp *qp, time_ps now);

static inline bool nic_qp_is_ready(const struct nic_qp *qp)
{
	return qp->resolved && qp->connected;
}

struct sender_queue {
	struct sender *head, *tail;
};

struct reply_queue {
	uint32_t head; /* a place, or 0 */
	struct nic_qp *tail;
	uint8_t priority;
};

/*
 * A sender with something to send is in one place: `waiting` until it is due, then `ready`, where
 * senders take turns, or `parked` while its priority is paused.
 */
struct arbiter {
	time_ps clock; /* of the last decision */
	time_ps line_free;
	byte_time line;
	struct sender_queue ready;
	struct sender_queue urgent;
	struct reply_queue replies[REPLY_KINDS];
	struct heap waiting;
	struct heap timers; /* an entry may be earlier than its QP's timer, never later */
	const struct nic_qp *last_sender;
	uint32_t turn_used; /* frames sent by the head of `ready` */
	uint8_t stopped;    /* priorities that may not be sent */
	uint8_t blocked;
	struct sender_queue parked[PRIORITIES];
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
	GHashTable *by_address; /* of struct neighbour */
	GPtrArray *all;
	uint32_t cursor; /* the next to ask in this round */
	uint32_t rounds;
	time_ps round_at;
	uint32_t unresolved, unresolved_needed;
	struct neighbour_message *answers; /* a ring */
	uint32_t answer_room, first_answer, answer_count;
};

/* QPs lie side by side, at places counted from 1, and are found by open addressing. */
struct qp_table {
	uint8_t *memory;
	size_t stride;
	struct qp_slot {
		uint32_t tag, place;
	} * slots; /* at most half full */
	uint32_t slot_mask, count;
};

/* The last Middle frame that was checked in full; the next ones are compared with it. */
struct stream {
	uint8_t header[HEADER_TEMPLATE_BYTES];
	struct nic_qp *qp;
	uint32_t icrc; /* as it would be with PSN 0 */
	uint16_t length, ip_end;
	uint8_t psn_at, opcode, priority;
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
	bool link_down;
	struct listener *run_listener; /* took the last raw frame, and takes runs */
	struct stream stream;
	struct pauses pauses;
	struct receive_buffer buffer;
	struct port_counters counters; /* frames and bytes: only those that have no priority */
	struct listener *listeners;
	struct nic_events *events;
	struct neighbours neighbours;
	GHashTable *nic_by_index, *nic_by_ip;
	GPtrArray *cc_ports; /* one for each MTU */
	struct mac_addr mac; /* of its first NIC */
};

static inline uint8_t priority_of_class(const struct nic_port *port, uint8_t traffic_class)
{
	return port->settings->dscp_to_priority[traffic_class >> 2];
}

/* port.c */
const struct nic *port_nic(const struct nic_port *port, uint32_t index);

/* qp_table.c */
static inline struct nic_qp *qp_table_at(const struct qp_table *table, uint32_t place)
{
	return (struct nic_qp *)(table->memory + (place - 1) * table->stride);
}

/* So many QPs outgrow the cache, and are fetched ahead of their turn. */
static inline bool qp_table_is_large(const struct qp_table *table)
{
	return table->count > 256;
}

void qp_table_init(struct qp_table *table, uint32_t count, size_t cc_state_bytes);
void qp_table_clear(struct qp_table *table);

/* Makes the QP at the last place known by its addresses. */
void qp_table_index_last(struct qp_table *table);
struct nic_qp *qp_table_find(const struct qp_table *table, const uint8_t *ethernet,
                             const uint8_t *ip, uint32_t qp_number);
void qp_table_prefetch(const struct qp_table *table, const struct frame *frames, unsigned count);

/* arbiter.c: call after `paused`, `blocked` or `link_down` changes. */
void arbiter_restop(struct nic_port *port);

/* pause.c */
void pauses_init(struct nic_port *port);
void pauses_receive(struct nic_port *port, const struct pause *pause, time_ps now);
void pauses_advance(struct nic_port *port, time_ps now);
time_ps pauses_open_time(const struct nic_port *port, unsigned priority, time_ps now);
void pauses_count_sent(struct nic_port *port, const struct frame *frame);

/* receive_buffer.c: false if the frame overflows it. */
void receive_buffer_init(struct nic_port *port);
bool receive_buffer_admit(struct nic_port *port, const struct frame *frame, uint8_t priority);

/* neighbours.c */
void neighbours_init(struct nic_port *port);
void neighbours_clear(struct nic_port *port);
void neighbours_attach(struct nic_port *port, const struct nic *nic, struct nic_qp *qp,
                       const struct ip_addr *peer);
void neighbours_receive(struct nic_port *port, const struct neighbour_message *message,
                        time_ps now);
void neighbours_ask_again(struct nic_port *port, time_ps now);

/* impairment.c */
void impairments_free(struct nic_qp *qp);
bool impairments_have_frames(const struct nic_qp *qp);
void impairments_emit(struct nic_qp *qp, struct burst *burst);
void impairments_emit_reply(struct nic_qp *qp, enum reply reply, struct burst *burst);
bool impairments_drop_arrival(struct nic_qp *qp, const struct roce_packet *packet);
