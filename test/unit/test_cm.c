/* SPDX-License-Identifier: BSD-3-Clause */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "roce/cm/cm.h"

static struct cm_connection client, server;
static time_ps now;

static int set_up(void **state G_GNUC_UNUSED)
{
	client = (struct cm_connection){.id = 1,
	                                .port = 7,
	                                .qp_number = 0x11,
	                                .receive_psn = 0xabcdef,
	                                .mtu_code = 3,
	                                .timer = TIME_NEVER};
	ip_parse("192.0.2.1", &client.ip);
	ip_parse("192.0.2.2", &client.remote_ip);
	server = client;
	server.id = 2;
	server.ip = client.remote_ip;
	server.remote_ip = client.ip;
	server.qp_number = 0x22;
	server.receive_psn = 0x123456;
	server.state = CM_LISTENING;
	cm_connect(&client);
	return 0;
}

static struct cm_message over_the_wire(const struct cm_message *message)
{
	uint8_t buffer[FRAME_CM_HEAD_BYTES];
	struct frame frame = {.data = buffer};
	struct packet packet;
	struct cm_message parsed;

	cm_message_write(&frame, &(struct link_header){.vlan = {ETHER_VLAN, 5}}, 0, 0, message);
	assert_true(packet_parse(&frame, &packet));
	assert_true(cm_message_parse(&frame, &packet, &parsed));
	buffer[frame.length - 5] ^= 1;
	assert_false(cm_message_parse(&frame, &packet, &(struct cm_message){0}));
	return parsed;
}

static struct cm_message take(struct cm_connection *from, enum cm_kind kind)
{
	struct cm_message message;

	assert_true(cm_next_message(from, now, &message));
	assert_int_equal(message.kind, kind);
	return over_the_wire(&message);
}

static void give(struct cm_connection *to, struct cm_message message)
{
	assert_true(cm_matches(to, &message));
	cm_receive(to, &message);
}

static void wait_for(struct cm_connection *connection)
{
	assert_true(connection->timer == now + CM_TIMEOUT);
	now = connection->timer;
	cm_time_out(connection);
}

static void establish(void)
{
	give(&server, take(&client, CM_REQ));
	give(&client, take(&server, CM_REP));
	give(&server, take(&client, CM_RTU));
	assert_true(client.state == CM_ESTABLISHED && server.state == CM_ESTABLISHED);
	assert_true(client.timer == TIME_NEVER && server.timer == TIME_NEVER);
}

static void each_end_learns_the_other(void **state G_GNUC_UNUSED)
{
	establish();
	assert_int_equal(client.remote_qp_number, 0x22);
	assert_int_equal(client.send_psn, 0x123456);
	assert_int_equal(server.remote_qp_number, 0x11);
	assert_int_equal(server.send_psn, 0xabcdef);
}

static void every_lost_message_is_repeated(void **state G_GNUC_UNUSED)
{
	take(&client, CM_REQ);
	wait_for(&client);
	give(&server, take(&client, CM_REQ));
	take(&server, CM_REP);
	wait_for(&client);
	give(&server, take(&client, CM_REQ));
	give(&client, take(&server, CM_REP));
	take(&client, CM_RTU);
	wait_for(&server);
	give(&client, take(&server, CM_REP));
	give(&server, take(&client, CM_RTU));
	assert_int_equal(server.state, CM_ESTABLISHED);

	cm_disconnect(&client);
	give(&server, take(&client, CM_DREQ));
	take(&server, CM_DREP);
	wait_for(&client);
	give(&server, take(&client, CM_DREQ));
	give(&client, take(&server, CM_DREP));
	assert_true(client.state == CM_CLOSED && server.state == CM_CLOSED);
}

static void silence_fails_after_the_retries(void **state G_GNUC_UNUSED)
{
	for (int i = 0; i <= CM_RETRIES; i++) {
		take(&client, CM_REQ);
		wait_for(&client);
	}
	assert_int_equal(client.state, CM_FAILED);
	assert_int_equal(client.reason, CM_REASON_TIMEOUT);
	assert_int_equal(client.owed, CM_NOTHING);
}

static void crossing_disconnections_both_end(void **state G_GNUC_UNUSED)
{
	establish();
	cm_disconnect(&client);
	cm_disconnect(&server);

	struct cm_message first = take(&client, CM_DREQ);

	give(&client, take(&server, CM_DREQ));
	give(&server, first);
	give(&server, take(&client, CM_DREP));
	give(&client, take(&server, CM_DREP));
	assert_true(client.state == CM_CLOSED && server.state == CM_CLOSED);
}

static void another_mtu_is_rejected(void **state G_GNUC_UNUSED)
{
	server.mtu_code = 5;
	give(&server, take(&client, CM_REQ));

	struct cm_message rejection = take(&server, CM_REJ);

	assert_int_equal(rejection.mtu_code, 5);
	give(&client, rejection);
	assert_int_equal(client.state, CM_FAILED);
	assert_int_equal(client.reason, 26);
}

static void a_closed_port_is_rejected_or_tried_again(void **state G_GNUC_UNUSED)
{
	struct cm_message request = take(&client, CM_REQ), answer;

	server.port++;
	assert_false(cm_matches(&server, &request));
	assert_true(cm_answer_stray(&request, &answer));
	assert_false(cm_answer_stray(&answer, &request));
	client.waits_for_listener = true;
	give(&client, over_the_wire(&answer));
	assert_int_equal(client.state, CM_REQ_SENT);
	client.waits_for_listener = false;
	give(&client, over_the_wire(&answer));
	assert_int_equal(client.state, CM_FAILED);
	assert_int_equal(client.reason, 8);
}

static void a_stranger_cannot_disconnect(void **state G_GNUC_UNUSED)
{
	establish();
	cm_disconnect(&client);

	struct cm_message request = take(&client, CM_DREQ), other = request;

	other.source.bytes[15]++;
	assert_false(cm_matches(&server, &other));
	request.qp_number++;
	assert_false(cm_matches(&server, &request));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_end_learns_the_other, set_up),
		cmocka_unit_test_setup(every_lost_message_is_repeated, set_up),
		cmocka_unit_test_setup(silence_fails_after_the_retries, set_up),
		cmocka_unit_test_setup(crossing_disconnections_both_end, set_up),
		cmocka_unit_test_setup(another_mtu_is_rejected, set_up),
		cmocka_unit_test_setup(a_closed_port_is_rejected_or_tried_again, set_up),
		cmocka_unit_test_setup(a_stranger_cannot_disconnect, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
