/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * One end of a connection, as the connection manager sees it (IBA 12.9). It does no I/O and reads
 * no clock: after any call, its owner sends what it owes and notes its timer.
 *
 *   IDLE ------- connect --> REQ_SENT -- REP --> ESTABLISHED -- disconnect --> DREQ_SENT
 *   LISTENING -- REQ ------> REP_SENT -- RTU --^      `-- DREQ --> CLOSED <-- DREP --'
 */

#include "roce/cm/message.h"
#include "roce/settings.h"

enum cm_state {
	CM_IDLE,
	CM_LISTENING,
	CM_REQ_SENT,
	CM_REP_SENT,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_CLOSED,
	CM_FAILED,
};

struct cm_connection {
	/* Set by the owner, with `state` CM_IDLE or CM_LISTENING and `timer` TIME_NEVER. */
	uint32_t id; /* not 0 */
	struct ip_addr ip;
	struct ip_addr remote_ip;
	uint16_t port;
	uint32_t qp_number;
	uint32_t receive_psn;
	uint8_t mtu_code;
	uint8_t traffic_class;
	uint8_t reads; /* the most outstanding that it offers, each way */
	bool takes_smaller_mtu;
	bool waits_for_listener; /* repeat a REQ that finds none */

	enum cm_state state;
	time_ps timer;
	uint32_t remote_id;
	uint32_t remote_qp_number; /* a listener takes only this one, unless it is 0 */
	uint32_t send_psn;
	struct qp_terms peers_terms; /* within what this end offers */
	uint16_t reason;             /* of a failure: enum cm_reason, or whatever the peer gave */

	enum cm_kind owed;
	uint64_t transaction;
	uint8_t retries;
};

void cm_connect(struct cm_connection *connection);
void cm_disconnect(struct cm_connection *connection);

/* Whether the message is this connection's to take. */
bool cm_matches(const struct cm_connection *connection, const struct cm_message *message);
void cm_receive(struct cm_connection *connection, const struct cm_message *message);

/* Call when `timer` has come. */
void cm_time_out(struct cm_connection *connection);

/* Take the message that is owed, to send it at `now`. */
bool cm_next_message(struct cm_connection *connection, time_ps now, struct cm_message *message);

/* The answer, if one is due, to a message that matches no connection. */
bool cm_answer_stray(const struct cm_message *message, struct cm_message *answer);
