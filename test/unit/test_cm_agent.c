/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's connection manager, against a scripted peer. */

#include "cable.h"
#include "nic/cm_agent.h"
#include "roce/cm/message.h"

#define PORT 7000
#define PEERS_ID 77

/* Offsets in the MAD, whose header has 24 bytes. */
enum {
	REQ_RESPONDER_RESOURCES = 24 + 35,
	REQ_INITIATOR_DEPTH = 24 + 39,
	REQ_RNR_RETRIES = 24 + 50,
	REP_RESPONDER_RESOURCES = 24 + 24,
	REP_INITIATOR_DEPTH = 24 + 25,
	REP_RNR_RETRIES = 24 + 27,
};

static struct cable cable;
static struct cm_agent *agent;
static struct qp_terms terms;
static unsigned endings;
static enum qp_failure ending;

static uint8_t sent[FRAME_CM_HEAD_BYTES];
static const uint8_t *const sent_mad =
	sent + ETHERNET_BYTES + IPV4_BYTES + UDP_BYTES + BTH_BYTES + DETH_BYTES;

static void connected(struct cm_observer *observer G_GNUC_UNUSED, uint32_t qp G_GNUC_UNUSED,
                      const struct qp_identity *remote, uint32_t first_psn G_GNUC_UNUSED,
                      time_ps now G_GNUC_UNUSED)
{
	terms = remote->terms;
}

static void ended(struct cm_observer *observer G_GNUC_UNUSED, uint32_t qp G_GNUC_UNUSED,
                  enum qp_failure reason, time_ps now G_GNUC_UNUSED)
{
	endings++;
	ending = reason;
}

static void add_end(bool listens)
{
	static struct cm_observer observer = {connected, ended};

	endings = 0;
	cable_init(&cable);
	cable_plug(&cable, 1);
	agent = cm_agent_new(cable.ports[0], &cable.settings, &observer);

	struct cm_endpoint endpoint = {.nic_settings = &cable.nics[0],
	                               .settings = cable.qp,
	                               .listens = listens,
	                               .port = PORT};

	endpoint.settings.remote_ip = cable.nics[1].ip;
	cm_agent_add(agent, &endpoint);
	cm_agent_connect(agent, cable.now);
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	cable_clear(&cable);
	cm_agent_free(agent);
	return 0;
}

static struct cm_message take(enum cm_kind kind)
{
	struct cm_message message;
	struct packet packet;
	struct frame frame;

	cable.now += PS_PER_US;
	assert_int_equal(nic_port_transmit(cable.ports[0], cable.now, cable.now + PS_PER_US,
	                                   (uint8_t *[]){sent}, &frame, 1),
	                 1);
	assert_true(packet_parse(&frame, &packet));
	assert_true(cm_message_parse(&frame, &packet, &message));
	assert_int_equal(message.kind, kind);
	return message;
}

static void give(struct cm_message message)
{
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};

	message.sender_id = PEERS_ID;
	message.source = cable.nics[1].ip;
	message.destination = cable.nics[0].ip;
	message.qp_number =
		message.kind == CM_DREQ ? cable.qp.local.number : cable.qp.remote.number;
	cm_message_write(&frame, &(struct link_header){.destination = cable.nics[0].mac}, 0, 0,
	                 &message);
	frame.time = cable.now;
	nic_port_receive(cable.ports[0], &frame, 1, TIME_NEVER);
}

/* Returns the ID of the agent's end. */
static uint32_t accept_request(void)
{
	add_end(false);

	struct cm_message request = take(CM_REQ);

	assert_int_equal(sent_mad[REQ_RESPONDER_RESOURCES], 16);
	assert_int_equal(sent_mad[REQ_INITIATOR_DEPTH], 16);
	assert_int_equal(sent_mad[REQ_RNR_RETRIES] & 7, 7);
	give((struct cm_message){.kind = CM_REP,
	                         .transaction = request.transaction,
	                         .receiver_id = request.sender_id,
	                         .reads_served = 1,
	                         .reads_issued = 4,
	                         .rnr_retries = 5});
	take(CM_RTU);
	return request.sender_id;
}

static void a_reply_sets_the_terms(void **state G_GNUC_UNUSED)
{
	accept_request();
	assert_true(terms.stated);
	assert_int_equal(terms.reads_served, 1);
	assert_int_equal(terms.reads_issued, 4);
	assert_int_equal(terms.rnr_retries, 5);
}

static void a_peer_that_disconnects_fails_the_qp_once(void **state G_GNUC_UNUSED)
{
	uint32_t id = accept_request();

	assert_int_equal(endings, 0);
	for (int repeat = 0; repeat < 2; repeat++) {
		give((struct cm_message){.kind = CM_DREQ, .receiver_id = id});
		assert_int_equal(endings, 1);
		assert_int_equal(ending, QP_DISCONNECTED);
		take(CM_DREP);
	}
}

static void disconnecting_stops_the_qp_first(void **state G_GNUC_UNUSED)
{
	accept_request();
	cm_agent_disconnect(agent, cable.now);
	assert_int_equal(endings, 1);
	assert_int_equal(ending, QP_HEALTHY);
	take(CM_DREQ);
}

static void a_listener_grants_what_it_can_and_stops_when_asked(void **state G_GNUC_UNUSED)
{
	add_end(true);
	give((struct cm_message){.kind = CM_REQ,
	                         .port = PORT,
	                         .reliable = true,
	                         .mtu_code = 5,
	                         .reads_served = 2,
	                         .reads_issued = 128,
	                         .rnr_retries = 3});

	uint32_t id = take(CM_REP).sender_id;

	assert_int_equal(sent_mad[REP_RESPONDER_RESOURCES], 16);
	assert_int_equal(sent_mad[REP_INITIATOR_DEPTH], 2);
	assert_int_equal(sent_mad[REP_RNR_RETRIES] >> 5, 7);
	assert_int_equal(terms.reads_served, 2);
	assert_int_equal(terms.reads_issued, 16);
	assert_int_equal(terms.rnr_retries, 3);
	give((struct cm_message){.kind = CM_RTU, .receiver_id = id});
	give((struct cm_message){.kind = CM_DREQ, .receiver_id = id});
	assert_int_equal(endings, 1);
	assert_int_equal(ending, QP_HEALTHY);
	take(CM_DREP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_reply_sets_the_terms, tear_down),
		cmocka_unit_test_teardown(a_peer_that_disconnects_fails_the_qp_once, tear_down),
		cmocka_unit_test_teardown(disconnecting_stops_the_qp_first, tear_down),
		cmocka_unit_test_teardown(a_listener_grants_what_it_can_and_stops_when_asked,
	                                  tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
