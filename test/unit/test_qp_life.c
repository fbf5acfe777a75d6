/* SPDX-License-Identifier: BSD-3-Clause */
/* QPs that are opened and ended while a port runs. */

#include <malloc.h>

#include "cable.h"

#define MESSAGE (16 * 4096)

struct fixture {
	struct cable cable;
	struct job_done job;
	enum qp_absence answer;
	unsigned questions;
	struct qp_handle opened;
};

static struct fixture fixture;

static struct qp_handle open_end(uint32_t side, uint32_t number)
{
	struct cable *cable = &fixture.cable;
	struct nic_qp_setup setup = {.nic = side,
	                             .transport = &rc_transport,
	                             .settings = cable->qp,
	                             .counters = &cable->counters[0][side]};

	setup.settings.local.number = setup.settings.remote.number = number;
	setup.settings.remote.key = setup.settings.local.key;
	setup.settings.remote_ip = cable->nics[!side].ip;
	return nic_qp_open(cable->ports[side], &setup, cable->now);
}

static enum qp_absence answer(struct nic_events *events G_GNUC_UNUSED, uint32_t nic,
                              uint32_t qp_number, time_ps now G_GNUC_UNUSED)
{
	fixture.questions++;
	if (fixture.answer == QP_OPENED)
		fixture.opened = open_end(nic, qp_number);
	return fixture.answer;
}

static int set_up(void **state G_GNUC_UNUSED)
{
	fixture = (struct fixture){.answer = QP_ENDED};
	cable_init(&fixture.cable);
	fixture.cable.events.qp_missing = answer;
	cable_plug(&fixture.cable, 0);
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	cable_clear(&fixture.cable);
	return 0;
}

static void run_for(time_ps span)
{
	cable_run(&fixture.cable, fixture.cable.now + span);
}

static void send_message(struct qp_handle qp)
{
	cable_post(&fixture.cable, qp, &fixture.job, VERB_WRITE, MESSAGE, MESSAGE);
	run_for(10 * PS_PER_US);
}

static size_t heap_bytes(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void a_million_come_and_go_in_flat_memory(void **state G_GNUC_UNUSED)
{
	static struct qp_handle live[1000][2];
	struct qp_handle first = {0};
	struct random random = random_stream(1, 0);
	size_t settled = 0;

	for (uint32_t i = 0; i < 500000; i++) {
		struct qp_handle *pair = live[i < 1000 ? i : random_next(&random) % 1000];

		for (uint32_t side = 0; side < 2; side++) {
			if (nic_qp_is_open(pair[side]))
				nic_qp_end(pair[side]);
			pair[side] = open_end(side, 2 + i);
		}
		/* Each is still found, whatever has left the table since it came. */
		if (i % 100 == 99)
			send_message(live[random_next(&random) % MIN(i, 1000)][0]);
		first = i ? first : pair[0];
		settled = i == 10000 ? heap_bytes() : settled;
	}
	assert_int_equal(heap_bytes(), settled);
	assert_false(nic_qp_is_open(first));
	assert_int_equal(fixture.cable.counters[0][0].source.messages_sent, 5000);
	assert_int_equal(fixture.cable.counters[0][1].destination.frames_rx, 5000 * 16);
	assert_int_equal(fixture.questions, 0);

	nic_qp_end(live[0][1]);
	send_message(live[0][0]);
	assert_int_equal(cable_counters(&fixture.cable, 1).drops[DROP_QP_ENDED], 16);
}

/* In a large table, a frame is first tried on the QP in the slot after the last frame's. */
static void the_next_slot_takes_only_its_own_frames(void **state G_GNUC_UNUSED)
{
	struct qp_handle pairs[300][2];

	for (uint32_t i = 0; i < G_N_ELEMENTS(pairs); i++)
		for (uint32_t side = 0; side < 2; side++)
			pairs[i][side] = open_end(side, 2 + i);
	nic_qp_end(pairs[2][1]);

	/* In order, to the ended QP, out of order, and beyond the reserved slots. */
	static const unsigned order[] = {0, 1, 2, 0, 3, 4, 299, 1};
	struct job_done jobs[G_N_ELEMENTS(order)] = {0};

	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		cable_post(&fixture.cable, pairs[order[i]][0], &jobs[i], VERB_WRITE, MESSAGE,
		           MESSAGE);
		run_for(10 * PS_PER_US);
		assert_int_equal(jobs[i].times, order[i] != 2);
	}
	assert_int_equal(fixture.cable.counters[0][1].destination.frames_rx, 7 * 16);
	assert_int_equal(cable_counters(&fixture.cable, 1).drops[DROP_QP_ENDED], 16);
}

static void a_frame_opens_its_qp_once(void **state G_GNUC_UNUSED)
{
	fixture.answer = QP_OPENED;
	send_message(open_end(0, 7));
	assert_int_equal(fixture.job.times, 1);
	assert_int_equal(fixture.questions, 1);
}

static void a_number_in_use_is_not_asked_about(void **state G_GNUC_UNUSED)
{
	struct cable *cable = &fixture.cable;
	struct nic_qp_setup setup = {.nic = 1,
	                             .transport = &rc_transport,
	                             .settings = cable->qp,
	                             .counters = &cable->counters[0][1]};

	fixture.answer = QP_OPENED;
	setup.settings.local.number = 7;
	setup.settings.remote_ip = ip_from_v4((uint8_t[]){192, 0, 2, 99});
	nic_qp_open(cable->ports[1], &setup, cable->now);
	setup.settings.local.number = 8;
	setup.settings.remote_ip = cable->nics[0].ip;
	setup.awaits_connection = true;
	nic_qp_open(cable->ports[1], &setup, cable->now);
	for (uint32_t number = 7; number <= 8; number++) {
		struct qp_handle qp = open_end(0, number);

		send_message(qp);
		nic_qp_end(qp);
	}
	assert_int_equal(fixture.questions, 0);
	assert_int_equal(cable_counters(cable, 1).drops[DROP_UNKNOWN_QP], 2 * 16);
}

static struct qp_handle chained;

static void replace_qp(struct work *work, time_ps now)
{
	nic_qp_end(chained);
	if (++fixture.job.times == 100)
		return;
	chained = open_end(0, 2 + fixture.job.times);
	nic_qp_post(chained, work, now);
}

static void a_completion_may_end_its_own_qp(void **state G_GNUC_UNUSED)
{
	fixture.answer = QP_OPENED;
	chained = open_end(0, 2);
	nic_port_want_next_hop(fixture.cable.ports[1], 1, &fixture.cable.nics[0].ip);
	run_for(10 * PS_PER_US);
	cable_post(&fixture.cable, chained, &fixture.job, VERB_SEND, 4096, 4096);
	fixture.job.work.done = replace_qp;
	/* Each new QP sends at once: a frame, an ACK and two trips along the cable. */
	run_for(100 * ((4178 + 86) * 20 + 2 * CABLE_DELAY) + 1);
	assert_int_equal(fixture.job.times, 100);
}

/* Ends come while QPs are unresolved, paced, taking turns, timing out and owing replies. */
static void ending_some_leaves_the_others_whole(void **state G_GNUC_UNUSED)
{
	static struct job_done jobs[200];
	struct qp_handle qps[200][2];

	for (uint32_t i = 0; i < 200; i++) {
		for (uint32_t side = 0; side < 2; side++)
			qps[i][side] = open_end(side, 2 + i);
		nic_qp_limit(qps[i][0], i % 3 ? 0 : 1e9, 0);
		cable_post(&fixture.cable, qps[i][0], &jobs[i], VERB_SEND, 4 * 4096, 100);
	}
	/* ACKs queue up behind their blocked priority. */
	nic_port_set_blocked(fixture.cable.ports[1], 1 << 6);
	for (uint32_t i = 0; i < 100; i++) {
		nic_qp_end(qps[2 * (i * 37 % 100)][0]);
		nic_qp_end(qps[2 * (i * 37 % 100)][1]);
		run_for(PS_PER_US / 2);
	}
	nic_port_set_blocked(fixture.cable.ports[1], 0);
	cable_run(&fixture.cable, TIME_NEVER);
	for (uint32_t i = 0; i < 200; i++)
		assert_int_equal(jobs[i].times, i % 2);
	assert_int_equal(fixture.cable.failures, 0);
}

static void a_next_hop_that_was_given_up_fails_a_new_qp(void **state G_GNUC_UNUSED)
{
	struct cable *cable = &fixture.cable;
	struct ip_addr answering = cable->nics[1].ip,
		       silent = ip_from_v4((uint8_t[]){192, 0, 2, 99});

	nic_port_want_next_hop(cable->ports[0], 0, &silent);
	cable_run(cable, TIME_NEVER);
	cable->nics[1].ip = silent;
	assert_int_equal(nic_qp_status(open_end(0, 2)).failure, QP_NO_NEIGHBOUR);
	assert_int_equal(cable->failures, 1);

	/* Another next hop is still asked for, and at once. */
	cable->nics[1].ip = answering;
	fixture.answer = QP_OPENED;
	send_message(open_end(0, 3));
	assert_int_equal(fixture.job.times, 1);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_million_come_and_go_in_flat_memory),
		TEST(the_next_slot_takes_only_its_own_frames),
		TEST(a_frame_opens_its_qp_once),
		TEST(a_number_in_use_is_not_asked_about),
		TEST(a_completion_may_end_its_own_qp),
		TEST(ending_some_leaves_the_others_whole),
		TEST(a_next_hop_that_was_given_up_fails_a_new_qp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
