/* SPDX-License-Identifier: BSD-3-Clause */
/* What MRC's requester sends, what holds it back, and how its work ends (MRC 1.0, 6.2 and 8.3). */

#include "mrc_script.h"

/* A full frame takes its payload and 102 bytes of the line, at 20 ps each. */
#define FRAME_TIME ((time_ps)(MTU + 102) * 20)

static void every_frame_describes_itself(void **state G_GNUC_UNUSED)
{
	/* The opcode, the offset, the payload, the message, the MSN and the RQMSN. */
	static const uint32_t frames[][6] = {
		{0xc6, 0, MTU, 2051, 1, 0},  {0xc7, MTU, MTU, 2051, 1, 0},
		{0xc8, 2048, 3, 2051, 1, 0}, {0xca, 0, 7, 7, 2, 0},
		{0xc6, 0, MTU, 2048, 3, 1},  {0xc9, MTU, MTU, 2048, 3, 1},
		{0xcb, 0, MTU, MTU, 4, 2},   {0xcb, 0, 0, 0, 5, 3},
	};
	struct job_done jobs[2];

	rig.cable.qp.local.first_psn = PSN_MASK - 2;
	rig_plug();
	rig_post(VERB_WRITE, 2058, 2051);
	cable_post(&rig.cable, rig_qp(REQUESTER), &jobs[0], VERB_WRITE_IMMEDIATE, 3072, 2048);
	cable_post(&rig.cable, rig_qp(REQUESTER), &jobs[1], VERB_WRITE_IMMEDIATE, 0, 2048);
	rig_wait(US);
	for (uint32_t i = 0; i < G_N_ELEMENTS(frames); i++) {
		const uint32_t *expected = frames[i];
		struct fields frame = rig_take(REQUESTER, expected[0]);

		assert_int_equal(frame.head.psn, (i - 3) & PSN_MASK);
		assert_int_equal(frame.head.flags, expected[0] >= 0xc8 ? 0x80 : 0);
		assert_int_equal(frame.head.traffic_class, DATA_CLASS);
		assert_int_equal(frame.write.address, REMOTE_ADDRESS + expected[1]);
		assert_int_equal(frame.write.key, REMOTE_KEY);
		assert_int_equal(frame.write.payload_bytes, expected[2]);
		assert_int_equal(frame.write.message_bytes, expected[3]);
		assert_int_equal(frame.write.msn, expected[4]);
		assert_int_equal(frame.write.receive_msn, expected[5]);
		assert_int_equal(frame.write.immediate,
		                 expected[0] == 0xc9 || expected[0] == 0xcb ? 0xc0de : 0);
	}
	assert_silent(REQUESTER);
}

static void a_tseth_takes_four_bytes_and_counts_128_ns(void **state G_GNUC_UNUSED)
{
	rig.mrc.timestamps = true;
	rig_plug();
	cable_run(&rig.cable, 128 * PS_PER_NS * 0x10123);

	time_ps start = rig.cable.now;

	send_frames(2);
	assert_int_equal(last_sent(0).head.flags, 0x10);
	assert_int_equal(last_sent(0).write.timestamp, 0x123);
	assert_int_equal(last_sent(1).time - start, 2 * (MTU + 106) * 20);
}

static void only_a_transport_ack_completes_work(void **state G_GNUC_UNUSED)
{
	rig_plug();
	rig_post(VERB_WRITE, 4096, 2048);
	rig_wait(US);
	answer(sack_of(last_sent(3), 4, 0));
	assert_int_equal(rig_source().messages_sent, 0);
	acknowledge(2);
	acknowledge(4); /* a ghost */
	assert_int_equal(rig_source().messages_sent, 1);
	assert_int_equal(rig.job.times, 0);
	acknowledge(3);
	acknowledge(3);
	acknowledge(1);
	assert_int_equal(rig_source().messages_sent, 2);
	assert_int_equal(rig.job.times, 1);
	assert_int_equal(take_writes(), 4);
	cable_run(&rig.cable, TIME_NEVER);
	assert_silent(REQUESTER);
}

static void the_psn_range_follows_the_first_hole(void **state G_GNUC_UNUSED)
{
	rig.mrc.psn_range = 128;
	rig_plug();
	assert_int_equal(send_frames(200), 128);
	assert_int_equal(last_sent(127).head.flags, BTH_ASKS_ACK);
	answer(sack_of(last_sent(3), 0, 0xe));
	assert_int_equal(take_writes(), 0);
	answer(sack_of(last_sent(0), 4, 0));
	assert_int_equal(take_writes(), 4);
}

static void immediates_in_flight_are_limited(void **state G_GNUC_UNUSED)
{
	rig.mrc.max_immediates = 3;
	rig_plug();
	rig_post(VERB_WRITE_IMMEDIATE, 20480, 2048);
	rig_wait(US);
	assert_int_equal(take_writes(), 6);
	answer(sack_of(last_sent(3), 4, 0));
	assert_int_equal(take_writes(), 0);
	acknowledge(2);
	assert_int_equal(take_writes(), 2);
}

static void a_frame_goes_while_the_window_exceeds_the_nominal_bytes(void **state G_GNUC_UNUSED)
{
	for (unsigned extra = 0; extra < 2; extra++) {
		rig_renew();
		plug_with_window(64 * NOMINAL_BYTES + extra);
		assert_int_equal(send_frames(100), 64 + extra);
	}
	rig_renew();
	plug_with_window(1);
	assert_int_equal(send_frames(3), 1);
	assert_int_equal(last_sent(0).head.flags, BTH_ASKS_ACK);
}

static void a_sack_opens_the_window_by_its_count_of_bytes(void **state G_GNUC_UNUSED)
{
	plug_with_window(UINT64_C(128) * NOMINAL_BYTES);
	send_frames(200);

	/* It tells of 64 frames' bytes, and names only two of the frames. */
	struct fields sack = sack_of(last_sent(0), 1, 2), overtaken = sack;

	sack.sack.received_units = 64 * NOMINAL_BYTES / 256;
	sack.sack.advice = SACK_SKIP_ONCE;
	sack.sack.window_penalty = 100;
	sack.sack.restores_window = true;

	time_ps first_bit = last_sent(0).time - FRAME_TIME, now = rig.cable.now;

	answer(sack);
	assert_int_equal(spy.ack.acked_bytes, 64 * NOMINAL_BYTES);
	/* The SACK may have rounded its count up by this much. */
	assert_int_equal(spy.ack.in_flight_bytes, 64 * NOMINAL_BYTES + 255);
	assert_int_equal(spy.ack.acked_frames, 2);
	assert_int_equal(spy.ack.marked_frames, 1);
	assert_int_equal(spy.ack.window_penalty, 100);
	assert_true(spy.ack.restores_window);
	assert_in_range(spy.ack.echo_rtt, now - first_bit, now - first_bit + PS_PER_NS);
	answer(overtaken);
	assert_int_equal(spy.ack.acked_bytes, 0);
	rig_wait(2 * US);
	assert_int_equal(take_writes(), 64);
}

static void impossible_sacks_and_nacks_are_a_named_drop(void **state G_GNUC_UNUSED)
{
	rig_plug();
	send_frames(4);

	const struct fields good = sack_of(last_sent(2), 1, 2);
	struct fields bad[] = {good,
	                       good,
	                       good,
	                       good,
	                       good,
	                       good,
	                       good,
	                       good,
	                       nack_of(last_sent(4), NACK_TRIMMED),
	                       nack_of(last_sent(1), 0x03)};

	bad[0].sack.cumulative_psn = 4;
	bad[1].sack.trigger_offset = 4;
	bad[2].sack.bitmap |= 1 << 4;
	bad[3].sack.bitmap |= 1 << 1; /* the hole itself */
	bad[4].sack.bitmap_offset = INT16_MAX;
	bad[5].sack.received_units = (4 * NOMINAL_BYTES + 255) / 256 + 1;
	bad[6].sack.advice = 3;
	bad[7].sack.cc_type = 1;
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		answer(bad[i]);
		assert_int_equal(rig_drops(REQUESTER, DROP_BAD_SACK), i + 1);
	}
	assert_int_equal(rig_source().sack_rx + rig_source().nack_rx, 0);
	rig_wait(TIMEOUT + US);
	assert_int_equal(take_writes(), 4);
}

static void replies_to_a_qp_that_has_sent_nothing_do_nothing(void **state G_GNUC_UNUSED)
{
	rig_plug();
	answer(sack_of(last_sent(PSN_MASK), 0, 0));
	answer(nack_of(last_sent(PSN_MASK), NACK_TRIMMED));
	acknowledge(0);
	answer(sack_of(last_sent(0), 1, 0));
	assert_int_equal(rig_drops(REQUESTER, DROP_BAD_SACK), 1);
	assert_int_equal(nic_port_deadline(rig.cable.ports[REQUESTER]), TIME_NEVER);
	assert_silent(REQUESTER);
}

static void a_transport_nak_completes_what_is_before_it(void **state G_GNUC_UNUSED)
{
	static const enum qp_failure failures[] = {
		QP_REMOTE_INVALID_REQUEST, QP_REMOTE_ACCESS_ERROR, QP_REMOTE_OPERATION_ERROR};

	for (uint8_t i = 0; i < 3; i++) {
		rig_renew();
		rig_plug();
		rig_post(VERB_WRITE, 5120, MTU);
		rig_wait(US);
		answer(aeth_of(2, 0x61 + i));
		assert_int_equal(failure(), failures[i]);
		assert_int_equal(rig_source().messages_sent, 2);
		assert_int_equal(rig_source().messages_failed, 3);
		assert_int_equal(rig.job.times, 0);
	}
}

static void finishing_early_ends_with_the_message_that_was_begun(void **state G_GNUC_UNUSED)
{
	struct job_done unbegun, next;

	plug_with_window(UINT64_C(5) * NOMINAL_BYTES);
	rig_post(VERB_WRITE_IMMEDIATE, 409600, 4096);
	rig_wait(US);
	nic_qp_finish_early(rig_qp(REQUESTER), rig.cable.now);
	cable_post(&rig.cable, rig_qp(REQUESTER), &unbegun, VERB_WRITE_IMMEDIATE, 9000, 4096);
	nic_qp_finish_early(rig_qp(REQUESTER), rig.cable.now);
	acknowledge(4);
	assert_int_equal(take_writes(), 8);
	acknowledge(7);
	assert_int_equal(rig.job.times + unbegun.times, 2);
	assert_int_equal(rig_source().messages_sent, 2);

	cable_post(&rig.cable, rig_qp(REQUESTER), &next, VERB_WRITE_IMMEDIATE, 1, 1);
	rig_wait(US);
	assert_int_equal(last_sent(8).write.msn, 3);
	assert_int_equal(last_sent(8).write.receive_msn, 3);
}

/* The first message's frames were SACKed while more were to come, so no timer was running. */
static void finishing_early_still_recovers_a_lost_ack(void **state G_GNUC_UNUSED)
{
	rig_plug();
	nic_qp_limit(rig_qp(REQUESTER), 1e9, 0);
	rig_post(VERB_WRITE, 4096, MTU);
	rig_wait(US);
	assert_int_equal(take_writes(), 1);
	answer(sack_of(last_sent(0), 1, 0));
	nic_qp_finish_early(rig_qp(REQUESTER), rig.cable.now);
	rig_wait(TIMEOUT + US);
	assert_int_equal(take_write().head.psn, 0);
	acknowledge(0);
	assert_int_equal(rig.job.times, 1);
}

static void halt_requester(struct work *work, time_ps now)
{
	note_done(work, now);
	nic_qp_halt(rig_qp(REQUESTER), QP_HEALTHY, now);
}

static void end_requester(struct work *work, time_ps now)
{
	note_done(work, now);
	nic_qp_end(rig_qp(REQUESTER));
}

static void a_completion_may_halt_or_end_the_qp(void **state G_GNUC_UNUSED)
{
	for (int kind = 0; kind < 4; kind++) {
		struct job_done second, third;

		rig_renew();
		rig_plug();
		rig_post(VERB_WRITE, MTU, MTU);
		rig.job.work.done = kind & 1 ? end_requester : halt_requester;
		cable_post(&rig.cable, rig_qp(REQUESTER), &second, VERB_WRITE, MTU, MTU);
		cable_post(&rig.cable, rig_qp(REQUESTER), &third, VERB_WRITE, 2048, 2048);
		rig_wait(US);
		take_writes();
		answer(aeth_of(2, kind & 2 ? SYNDROME_ACCESS_ERROR : SYNDROME_ACK_NO_CREDITS));
		answer(nack_of(last_sent(3), NACK_TRIMMED));
		answer(sack_of(last_sent(3), 4, 0));
		acknowledge(3);
		cable_run(&rig.cable, TIME_NEVER);
		assert_int_equal(rig.job.times, 1);
		assert_int_equal(second.times + third.times + rig.cable.failures, 0);
		assert_silent(REQUESTER);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(every_frame_describes_itself),
		RIG_TEST(a_tseth_takes_four_bytes_and_counts_128_ns),
		RIG_TEST(only_a_transport_ack_completes_work),
		RIG_TEST(the_psn_range_follows_the_first_hole),
		RIG_TEST(immediates_in_flight_are_limited),
		RIG_TEST(a_frame_goes_while_the_window_exceeds_the_nominal_bytes),
		RIG_TEST(a_sack_opens_the_window_by_its_count_of_bytes),
		RIG_TEST(impossible_sacks_and_nacks_are_a_named_drop),
		RIG_TEST(replies_to_a_qp_that_has_sent_nothing_do_nothing),
		RIG_TEST(a_transport_nak_completes_what_is_before_it),
		RIG_TEST(finishing_early_ends_with_the_message_that_was_begun),
		RIG_TEST(finishing_early_still_recovers_a_lost_ack),
		RIG_TEST(a_completion_may_halt_or_end_the_qp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
