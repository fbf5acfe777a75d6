/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * With -R, perftest makes one connection for its messages, which go as SENDs, and then one for each
 * data QP. Emulated QPs carry no payload, so the first is run here, one message at a time.
 */

#include "roce/cm/cm.h"
#include "nic/qp_proxy.h"
#include "tools/perftest/handshake.h"

#define RESEND_INTERVAL (50 * PS_PER_MS)
#define LEAVING_TIME PS_PER_S

/* perftest's own structure as it lies in memory, with big-endian members. */
enum {
	KEYS_READS = 4,
	KEYS_QP = 8,
	KEYS_PSN = 12,
	KEYS_KEY = 16,
	KEYS_ADDRESS = 24,
	KEYS_GID = 32,
	KEYS_BYTES = 56,
	/* Version 6.29 has another member before the GID. It takes the shorter form too. */
	LONGER_KEYS_BYTES = 64,
	KEYS_MARKERS = KEYS_GID, /* that member, which is 0 unless data is validated */
};

struct cm_handshake {
	struct handshake handshake;
	const struct perftest_settings *settings;
	const struct plan_nic *nic;
	struct waiter *waiter;
	struct qp_proxy *proxy;
	struct link_header link;
	int64_t origin;
	uint32_t datagram_psn;

	uint32_t send_psn, receive_psn; /* counted from the connection's first */
	bool unacknowledged;
	bool has_message;
	uint32_t message_bytes;
	uint8_t message[HANDSHAKE_MAX_MESSAGE];

	uint32_t count;
	struct cm_connection connections[]; /* the first is for messages */
};

static time_ps now(const struct cm_handshake *cm)
{
	return (time_ps)(g_get_monotonic_time() - cm->origin) * PS_PER_US;
}

static void send_datagram(struct cm_handshake *cm, const struct link_header *link,
                          const struct cm_message *message)
{
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};

	cm_message_write(&frame, link, cm->nic->data_class, cm->datagram_psn++, message);
	qp_proxy_send(cm->proxy, &frame);
}

static void send_on_qp(struct cm_handshake *cm, uint8_t opcode, uint32_t psn_word, const void *body,
                       size_t bytes)
{
	const struct cm_connection *connection = &cm->connections[0];
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};

	whole_frame_write(&frame, &(struct whole_frame){.link = cm->link,
	                                                .source = connection->ip,
	                                                .destination = connection->remote_ip,
	                                                .traffic_class = connection->traffic_class,
	                                                .opcode = opcode,
	                                                .qp_number = connection->remote_qp_number,
	                                                .psn_word = psn_word,
	                                                .body = body,
	                                                .body_bytes = (uint32_t)bytes});
	qp_proxy_send(cm->proxy, &frame);
}

static void send_owed(struct cm_handshake *cm, struct cm_connection *connection)
{
	struct cm_message message;

	if (cm_next_message(connection, now(cm), &message))
		send_datagram(cm, &cm->link, &message);
}

static void take_datagram(struct cm_handshake *cm, const struct frame *frame,
                          const struct cm_message *message)
{
	struct link_header back = cm->link;
	struct cm_message answer;

	if (!ip_equal(&message->destination, &cm->nic->settings.ip))
		return;
	memcpy(&back.destination, frame->data + sizeof(struct mac_addr), sizeof(struct mac_addr));
	/* A server takes the first client that asks. */
	if (cm->connections[0].state == CM_LISTENING) {
		cm->link = back;
		for (uint32_t i = 0; i < cm->count; i++)
			cm->connections[i].remote_ip = message->source;
	}
	/* They are taken in order, so a repeated request finds its own before one that listens. */
	for (uint32_t i = 0; i < cm->count; i++) {
		if (!cm_matches(&cm->connections[i], message))
			continue;
		cm_receive(&cm->connections[i], message);
		send_owed(cm, &cm->connections[i]);
		return;
	}
	if (cm_answer_stray(message, &answer))
		send_datagram(cm, &back, &answer);
}

static void take_message(struct cm_handshake *cm, const struct roce_packet *packet)
{
	uint32_t first = cm->connections[0].receive_psn;
	int32_t ahead = psn_distance(packet->psn, first + cm->receive_psn);
	uint8_t aeth[AETH_BYTES];

	if (ahead > 0 || (ahead == 0 && cm->has_message))
		return;
	if (ahead == 0) {
		cm->message_bytes = packet->payload_bytes;
		memcpy(cm->message, packet->bth + BTH_BYTES,
		       MIN(packet->payload_bytes, sizeof(cm->message)));
		cm->has_message = true;
		cm->receive_psn++;
	}
	store_be32(aeth, SYNDROME_ACK_NO_CREDITS << 24 | cm->receive_psn);
	send_on_qp(cm, OPCODE_ACKNOWLEDGE, (first + cm->receive_psn - 1) & PSN_MASK, aeth,
	           sizeof(aeth));
}

static void take_frame(struct cm_handshake *cm, const struct frame *frame)
{
	const struct cm_connection *connection = &cm->connections[0];
	struct packet packet;
	struct cm_message message;
	struct roce_packet roce;

	if (!packet_parse(frame, &packet))
		return;
	if (cm_message_parse(frame, &packet, &message)) {
		take_datagram(cm, frame, &message);
		return;
	}

	struct ip_addr source = packet_source(frame, &packet);

	if (roce_parse(frame, &packet, true, NULL, &roce) != ROCE_SOUND ||
	    roce.qp_number != connection->qp_number || connection->state < CM_REP_SENT ||
	    !ip_equal(&source, &connection->remote_ip))
		return;
	if (roce.opcode == OPCODE_SEND_ONLY)
		take_message(cm, &roce);
	else if (roce.opcode == OPCODE_ACKNOWLEDGE &&
	         (roce.bth[BTH_BYTES] & SYNDROME_KIND) == SYNDROME_ACK &&
	         psn_distance(roce.psn, connection->send_psn + cm->send_psn) == 0)
		cm->unacknowledged = false;
}

static void serve(struct cm_handshake *cm)
{
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};

	while (qp_proxy_receive(cm->proxy, &frame))
		take_frame(cm, &frame);
	for (uint32_t i = 0; i < cm->count; i++) {
		if (cm->connections[i].timer <= now(cm))
			cm_time_out(&cm->connections[i]);
		send_owed(cm, &cm->connections[i]);
	}
}

static bool check_connection(const struct cm_connection *connection, GError **error)
{
	struct address_text peer = ip_text(&connection->remote_ip);

	if (connection->state == CM_CLOSED)
		return run_error(error,
		                 "%s disconnected before the test's end; its own output may "
		                 "say why",
		                 peer.text);
	if (connection->state != CM_FAILED)
		return true;
	if (connection->reason == CM_REASON_TIMEOUT)
		return run_error(error, "the connection manager at %s does not answer", peer.text);
	if (connection->reason == CM_REASON_NO_LISTENER)
		return run_error(error, "nothing listens at %s port %u; start its server with -R",
		                 peer.text, connection->port);
	if (connection->reason == CM_REASON_INVALID_TRANSPORT)
		return run_error(
			error,
			"%s runs with -c UC or XRC, and rocemu has only Reliable Connections",
			peer.text);
	return run_error(error, "the connection with %s was rejected for reason %u%s", peer.text,
	                 connection->reason,
	                 connection->reason == CM_REASON_INVALID_MTU ? ", its path MTU" : "");
}

static bool cm_poll(struct handshake *handshake, GError **error)
{
	struct cm_handshake *cm = (struct cm_handshake *)handshake;

	serve(cm);
	for (uint32_t i = 0; i < cm->count; i++)
		if (!check_connection(&cm->connections[i], error))
			return false;
	return true;
}

/* The caller looks at what came before it hears that the peer has gone. */
static bool step(struct cm_handshake *cm, GError **error)
{
	if (!check_connection(&cm->connections[0], error) || !cm->waiter->wait(cm->waiter, error))
		return false;
	serve(cm);
	return true;
}

static bool establish(struct cm_handshake *cm, struct cm_connection *connection, GError **error)
{
	cm_connect(connection);
	while (connection->state != CM_ESTABLISHED)
		if (!check_connection(connection, error) || !step(cm, error))
			return false;
	cm->waiter->heard_at = g_get_monotonic_time();
	return true;
}

static bool cm_handshake_connect(struct handshake *handshake, GError **error)
{
	struct cm_handshake *cm = (struct cm_handshake *)handshake;

	return establish(cm, &cm->connections[0], error);
}

static bool cm_connect_qps(struct handshake *handshake, struct plan_qp *qps, GError **error)
{
	struct cm_handshake *cm = (struct cm_handshake *)handshake;

	for (uint32_t i = 1; i < cm->count; i++) {
		struct cm_connection *connection = &cm->connections[i];
		struct qp_settings *qp = &qps[i - 1].settings;

		if (cm->settings->is_client)
			connection->mtu_code = cm_mtu_code(qp->mtu);
		if (!establish(cm, connection, error))
			return false;
		qp->remote_ip = connection->remote_ip;
		qp->remote.number = connection->remote_qp_number;
		qp->remote.terms = connection->peers_terms;
		qp->remote.first_psn = connection->receive_psn;
		qp->local.first_psn = connection->send_psn;
		qp->mtu = cm_mtu_bytes(connection->mtu_code);
	}
	return true;
}

/* The two sides take turns, so the peer's next message acknowledges this one too. */
static bool cm_send(struct handshake *handshake, const void *message, size_t bytes, GError **error)
{
	struct cm_handshake *cm = (struct cm_handshake *)handshake;
	uint32_t psn = (cm->connections[0].send_psn + cm->send_psn) & PSN_MASK;
	time_ps resend_at = 0;

	for (cm->unacknowledged = true; cm->unacknowledged && !cm->has_message;) {
		if (resend_at <= now(cm)) {
			send_on_qp(cm, OPCODE_SEND_ONLY, psn | BTH_ACK_REQUEST, message, bytes);
			resend_at = now(cm) + RESEND_INTERVAL;
		}
		if (!step(cm, error))
			return false;
	}
	cm->send_psn++;
	return true;
}

static bool cm_handshake_receive(struct handshake *handshake, void *message, size_t bytes,
                                 GError **error)
{
	struct cm_handshake *cm = (struct cm_handshake *)handshake;

	while (!cm->has_message)
		if (!step(cm, error))
			return false;
	cm->has_message = false;
	if (cm->message_bytes != bytes &&
	    !(bytes == KEYS_BYTES && cm->message_bytes == LONGER_KEYS_BYTES))
		return run_error(error,
		                 "the peer sent %u bytes where %zu were due: do both sides "
		                 "run the same test, with the same -q?",
		                 cm->message_bytes, bytes);
	if (cm->message_bytes == LONGER_KEYS_BYTES && load_be64(cm->message + KEYS_MARKERS))
		return run_error(error, "the peer runs with --data_validation, which rocemu lacks");
	memcpy(message, cm->message, bytes);
	return true;
}

static void write_keys(const struct perftest_keys *keys, uint8_t *message)
{
	memset(message, 0, KEYS_BYTES);
	store_be32(message + KEYS_READS, keys->reads);
	store_be32(message + KEYS_QP, keys->qp.number);
	store_be32(message + KEYS_PSN, keys->qp.first_psn);
	store_be32(message + KEYS_KEY, keys->qp.key);
	store_be64(message + KEYS_ADDRESS, keys->qp.address);
	memcpy(message + KEYS_GID, &keys->gid, sizeof(keys->gid));
}

/* Not the GID, whose place varies: the connection manager has given the address. */
static bool read_keys(const uint8_t *message, struct perftest_keys *keys)
{
	keys->reads = load_be32(message + KEYS_READS);
	keys->qp = (struct qp_identity){.number = load_be32(message + KEYS_QP),
	                                .first_psn = load_be32(message + KEYS_PSN),
	                                .address = load_be64(message + KEYS_ADDRESS),
	                                .key = load_be32(message + KEYS_KEY)};
	return true;
}

static bool cm_handshake_disconnect(struct handshake *handshake)
{
	struct cm_handshake *cm = (struct cm_handshake *)handshake;
	time_ps end = now(cm) + LEAVING_TIME;

	/* perftest expects its data QPs to go first. */
	for (uint32_t i = cm->count; i--;) {
		cm_disconnect(&cm->connections[i]);
		for (serve(cm); cm->connections[i].state == CM_DREQ_SENT && now(cm) < end;
		     serve(cm))
			cm->waiter->wait(cm->waiter, NULL);
	}
	/* The last answer has yet to leave. */
	cm->waiter->wait(cm->waiter, NULL);
	return true;
}

static void cm_free(struct handshake *handshake)
{
	struct cm_handshake *cm = (struct cm_handshake *)handshake;

	qp_proxy_free(cm->proxy);
	g_free(cm);
}

struct handshake *cm_handshake_new(const struct perftest_settings *settings, struct waiter *waiter,
                                   struct plan *plan, uint32_t qp_number)
{
	const struct plan_nic *nic = &plan->nics[0];
	uint32_t count = settings->qps + 1;
	struct cm_handshake *cm = g_malloc(sizeof(*cm) + count * sizeof(cm->connections[0]));

	*cm = (struct cm_handshake){
		.handshake = {.connect = cm_handshake_connect,
	                      .send = cm_send,
	                      .receive = cm_handshake_receive,
	                      .keys_bytes = KEYS_BYTES,
	                      .write_keys = write_keys,
	                      .read_keys = read_keys,
	                      .connect_qps = cm_connect_qps,
	                      .poll = cm_poll,
	                      .disconnect = cm_handshake_disconnect,
	                      .free = cm_free},
		.settings = settings,
		.nic = nic,
		.waiter = waiter,
		.proxy = qp_proxy_new(
			qp_number, settings->is_client ? &settings->address : NULL,
			plan->ports[0].settings.dscp_to_priority[nic->data_class >> 2]),
		.link = {.source = nic->settings.mac, .vlan = nic->settings.vlan},
		.origin = g_get_monotonic_time(),
		.count = count,
	};
	for (uint32_t i = 0; i < count; i++)
		cm->connections[i] = (struct cm_connection){
			.id = g_random_int() | 1,
			.ip = nic->settings.ip,
			.remote_ip = settings->address,
			.port = settings->port,
			.qp_number = qp_number + i,
			.receive_psn = g_random_int() & PSN_MASK,
			/* The peer's MTU is not known yet, and the least carries any message. */
			.mtu_code = i || !settings->is_client ? cm_mtu_code(nic->ib_mtu) : 1,
			.traffic_class = nic->data_class,
			.reads = settings->reads,
			.takes_smaller_mtu = true,
			/* A stock server stops listening for a moment after the first. */
			.waits_for_listener = i > 0,
			.state = settings->is_client ? CM_IDLE : CM_LISTENING,
			.timer = TIME_NEVER,
		};
	plan->attachment = qp_proxy_attachment(cm->proxy);
	return &cm->handshake;
}
