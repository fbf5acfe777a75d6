/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/cm/cm.h"

static void enter(struct cm_connection *connection, enum cm_state state, enum cm_kind owed)
{
	connection->state = state;
	connection->owed = owed;
	connection->timer = TIME_NEVER;
	connection->retries = 0;
}

static void fail(struct cm_connection *connection, uint16_t reason, enum cm_kind owed)
{
	connection->reason = reason;
	enter(connection, CM_FAILED, owed);
}

/* What a state repeats until it is answered. */
static enum cm_kind question(enum cm_state state)
{
	switch (state) {
	case CM_REQ_SENT:
		return CM_REQ;
	case CM_REP_SENT:
		return CM_REP;
	case CM_DREQ_SENT:
		return CM_DREQ;
	default:
		return CM_NOTHING;
	}
}

static void ask(struct cm_connection *connection, enum cm_state state)
{
	connection->transaction = (uint64_t)question(state) << 32 | connection->id;
	enter(connection, state, question(state));
}

void cm_connect(struct cm_connection *connection)
{
	if (connection->state == CM_IDLE)
		ask(connection, CM_REQ_SENT);
}

void cm_disconnect(struct cm_connection *connection)
{
	if (connection->state == CM_ESTABLISHED || connection->state == CM_REP_SENT)
		ask(connection, CM_DREQ_SENT);
	else if (connection->state < CM_ESTABLISHED)
		enter(connection, CM_CLOSED, CM_NOTHING);
}

static bool matches_request(const struct cm_connection *connection, const struct cm_message *req)
{
	if (req->port != connection->port)
		return false;
	if (connection->state == CM_LISTENING)
		return !connection->remote_qp_number ||
		       connection->remote_qp_number == req->qp_number;
	return connection->state > CM_REQ_SENT && req->sender_id == connection->remote_id &&
	       req->qp_number == connection->remote_qp_number;
}

bool cm_matches(const struct cm_connection *connection, const struct cm_message *message)
{
	if (!ip_equal(&message->destination, &connection->ip) ||
	    !ip_equal(&message->source, &connection->remote_ip))
		return false;
	if (message->kind == CM_REQ)
		return matches_request(connection, message);
	if (message->receiver_id != connection->id || connection->state < CM_REQ_SENT)
		return false;
	if (connection->state == CM_REQ_SENT)
		return message->transaction == connection->transaction;
	return message->sender_id == connection->remote_id &&
	       (message->kind != CM_DREQ || message->qp_number == connection->qp_number);
}

static void learn_peer(struct cm_connection *connection, const struct cm_message *message)
{
	connection->remote_id = message->sender_id;
	connection->remote_qp_number = message->qp_number;
	connection->send_psn = message->psn;
	connection->peers_terms =
		(struct qp_terms){.stated = true,
	                          .reads_served = MIN(message->reads_served, connection->reads),
	                          .reads_issued = MIN(message->reads_issued, connection->reads),
	                          .rnr_retries = message->rnr_retries};
}

static void take_request(struct cm_connection *connection, const struct cm_message *req)
{
	bool mtu_fits = connection->takes_smaller_mtu
	                        ? req->mtu_code >= 1 && req->mtu_code <= connection->mtu_code
	                        : req->mtu_code == connection->mtu_code;

	learn_peer(connection, req);
	connection->transaction = req->transaction;
	if (!req->reliable) {
		fail(connection, CM_REASON_INVALID_TRANSPORT, CM_REJ);
	} else if (!mtu_fits) {
		fail(connection, CM_REASON_INVALID_MTU, CM_REJ);
	} else {
		connection->mtu_code = req->mtu_code;
		enter(connection, CM_REP_SENT, CM_REP);
	}
}

static void receive_request(struct cm_connection *connection, const struct cm_message *req)
{
	if (connection->state == CM_LISTENING)
		take_request(connection, req);
	else if (connection->state == CM_REP_SENT)
		connection->owed = CM_REP;
	else if (connection->state == CM_FAILED)
		connection->owed = CM_REJ;
}

static void receive_reply(struct cm_connection *connection, const struct cm_message *rep)
{
	if (connection->state == CM_REQ_SENT)
		learn_peer(connection, rep);
	/* A repeated REP means that the RTU was lost. */
	if (connection->state == CM_REQ_SENT || connection->state == CM_ESTABLISHED)
		enter(connection, CM_ESTABLISHED, CM_RTU);
}

static void receive_rejection(struct cm_connection *connection, const struct cm_message *rej)
{
	if (connection->state == CM_REQ_SENT && connection->waits_for_listener &&
	    rej->reason == CM_REASON_NO_LISTENER)
		connection->reason = rej->reason;
	else if (connection->state == CM_DREQ_SENT)
		enter(connection, CM_CLOSED, CM_NOTHING);
	else if (connection->state <= CM_ESTABLISHED)
		fail(connection, rej->reason, CM_NOTHING);
}

void cm_receive(struct cm_connection *connection, const struct cm_message *message)
{
	enum cm_state state = connection->state;

	if (message->kind == CM_REQ) {
		receive_request(connection, message);
	} else if (message->kind == CM_REP) {
		receive_reply(connection, message);
	} else if (message->kind == CM_REJ) {
		receive_rejection(connection, message);
	} else if (message->kind == CM_MRA) {
		/* The peer is there, and needs longer. */
		connection->retries = 0;
	} else if (message->kind == CM_RTU && state == CM_REP_SENT) {
		enter(connection, CM_ESTABLISHED, CM_NOTHING);
	} else if (message->kind == CM_DREQ && state != CM_REQ_SENT) {
		connection->transaction = message->transaction;
		enter(connection, state == CM_FAILED ? CM_FAILED : CM_CLOSED, CM_DREP);
	} else if (message->kind == CM_DREP && state == CM_DREQ_SENT) {
		enter(connection, CM_CLOSED, CM_NOTHING);
	}
}

void cm_time_out(struct cm_connection *connection)
{
	connection->timer = TIME_NEVER;
	if (connection->retries < CM_RETRIES) {
		connection->retries++;
		connection->owed = question(connection->state);
	} else if (connection->state == CM_DREQ_SENT) {
		enter(connection, CM_CLOSED, CM_NOTHING);
	} else {
		fail(connection, connection->reason ?: CM_REASON_TIMEOUT, CM_NOTHING);
	}
}

bool cm_next_message(struct cm_connection *connection, time_ps now, struct cm_message *message)
{
	enum cm_kind kind = connection->owed;
	const struct qp_terms *peers = &connection->peers_terms;

	if (kind == CM_NOTHING)
		return false;
	*message = (struct cm_message){
		.kind = kind,
		.transaction = connection->transaction,
		.sender_id = connection->id,
		.receiver_id = kind == CM_REQ ? 0 : connection->remote_id,
		.source = connection->ip,
		.destination = connection->remote_ip,
		.qp_number = kind == CM_DREQ ? connection->remote_qp_number : connection->qp_number,
		.psn = connection->receive_psn & PSN_MASK,
		.reads_served = kind == CM_REQ ? connection->reads : peers->reads_issued,
		.reads_issued = kind == CM_REQ ? connection->reads : peers->reads_served,
		.rnr_retries = RNR_RETRY_FOREVER,
		.port = connection->port,
		.reliable = true,
		.mtu_code = connection->mtu_code,
		.traffic_class = connection->traffic_class,
		.rejected = CM_REQ,
		.reason = connection->reason,
	};
	connection->owed = CM_NOTHING;
	if (kind == question(connection->state))
		connection->timer = now + CM_TIMEOUT;
	return true;
}

bool cm_answer_stray(const struct cm_message *message, struct cm_message *answer)
{
	*answer = (struct cm_message){
		.kind = message->kind == CM_DREQ ? CM_DREP : CM_REJ,
		.transaction = message->transaction,
		.sender_id = message->receiver_id,
		.receiver_id = message->sender_id,
		.source = message->destination,
		.destination = message->source,
		.rejected = message->kind,
		.reason = message->kind == CM_REQ ? CM_REASON_NO_LISTENER : CM_REASON_INVALID_ID,
	};
	return message->kind == CM_REQ || message->kind == CM_REP || message->kind == CM_DREQ;
}
