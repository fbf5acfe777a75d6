/* SPDX-License-Identifier: BSD-3-Clause */
/* How MRC's requester finds and repairs loss: NACKs, SACKs, probes and time-outs (MRC 1.0, 7.4). */

#include "mrc_script.h"

#define SLACK (50 * PS_PER_NS) /* two frames */

static void assert_about(time_ps time, time_ps expected)
{
	assert_in_range(time, expected - SLACK, expected + SLACK);
}

static struct fields assert_resent(uint32_t psn)
{
	struct fields frame = take_write();

	assert_int_equal(frame.head.psn, psn);
	assert_true(frame.head.flags & BTH_RETRANSMITTED);
	return frame;
}

/* Table 7-3. */
static void a_nack_has_its_frame_sent_again_on_another_path(void **state G_GNUC_UNUSED)
{
	static const uint8_t reasons[] = {0x01, 0x02, 0x06, 0x07, 0x0a, 0x0b};

	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
		rig_renew();
		rig.mrc.evs = 2;
		rig.mrc.retransmit_dscp = 27;
		plug_with_window(0);
		send_frames(4);

		struct fields first = last_sent((uint32_t)i % 4);

		answer(nack_of(first, reasons[i]));

		struct fields again = assert_resent(first.head.psn);

		assert_int_not_equal(again.head.entropy.source_port,
		                     first.head.entropy.source_port);
		assert_int_equal(again.head.traffic_class, 27 << 2 | ECN_ECT0);
		assert_int_equal(again.head.opcode, first.head.opcode);
		assert_int_equal(again.write.address, first.write.address);
		assert_int_equal(again.write.msn, 1);
		assert_int_equal(spy.lost.cause, i == 0   ? ROCEMU_CC_TRIMMED
		                                 : i == 1 ? ROCEMU_CC_TRIMMED_LAST_HOP
		                                          : ROCEMU_CC_REFUSED);
		assert_int_equal(spy.lost.bytes, NOMINAL_BYTES);
		assert_int_equal(spy.lost.in_flight_bytes, 4 * NOMINAL_BYTES);
		assert_silent(REQUESTER);
	}
}

static void an_unexpected_event_fails_the_qp(void **state G_GNUC_UNUSED)
{
	rig_plug();
	send_frames(4);
	answer(nack_of(last_sent(1), 0x19));
	assert_int_equal(failure(), QP_REMOTE_OPERATION_ERROR);
	assert_int_equal(rig.cable.failures, 1);
}

static void stale_nacks_draw_nothing(void **state G_GNUC_UNUSED)
{
	rig_plug();
	send_frames(4);

	struct fields nack = nack_of(last_sent(1), NACK_TRIMMED);

	answer(nack);
	assert_resent(1);
	answer(nack);
	answer(sack_of(last_sent(2), 1, 2));
	answer(nack_of(last_sent(0), NACK_TRIMMED));
	answer(nack_of(last_sent(2), NACK_TRIMMED));
	assert_silent(REQUESTER);
}

static void one_frame_may_draw_only_so_many_nacks(void **state G_GNUC_UNUSED)
{
	static const uint32_t limits[] = {0, 3, 254};

	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		rig_renew();
		rig.mrc.nack_retries = limits[i];
		rig_plug();
		send_frames(2);
		for (uint32_t nacks = 0; nacks < 2 * limits[i]; nacks++) {
			answer(nack_of(last_sent(nacks % 2), NACK_NO_RESOURCE));
			assert_resent(nacks % 2);
		}
		assert_int_equal(failure(), QP_HEALTHY);
		answer(nack_of(last_sent(1), NACK_NO_RESOURCE));
		assert_int_equal(failure(), QP_NACK_RETRIES_EXCEEDED);
	}
}

/* 7.4.4. */
static void a_resend_obeys_the_window_and_a_sack_cancels_it(void **state G_GNUC_UNUSED)
{
	plug_with_window(0);
	send_frames(4);

	struct fields late = last_sent(1);

	spy.window = NOMINAL_BYTES;
	answer(nack_of(late, NACK_TRIMMED));
	answer(nack_of(last_sent(2), NACK_TRIMMED));
	assert_int_equal(take_writes(), 0);
	answer(sack_of(late, 2, 2));
	assert_resent(2);
	assert_silent(REQUESTER);
}

/* Table 7-1: the linear retries wait for the time-out, and retry i after them 2^(i + 1) of it. */
static void time_outs_are_linear_and_then_exponential(void **state G_GNUC_UNUSED)
{
	static const unsigned waits[] = {1, 1, 1, 2, 4};

	rig.cable.settings.roce.retry_limit = 2;
	rig.cable.settings.roce.exponential_retries = 3;
	plug_with_window(0);
	send_frames(1);

	time_ps sent = last_sent(0).time;

	cable_run(&rig.cable, TIME_NEVER);
	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
		time_ps again = assert_resent(0).time;

		assert_about(again - sent, waits[i] * TIMEOUT);
		sent = again;
	}
	assert_int_equal(take_writes(), 0);
	assert_in_range(rig.cable.now - sent, 8 * TIMEOUT, 8 * TIMEOUT + US);
	assert_int_equal(failure(), QP_RETRIES_EXCEEDED);
	assert_int_equal(spy.lost.cause, ROCEMU_CC_TIMED_OUT);
	assert_int_equal(rig_source().messages_failed, 1);
}

static void endless_retries_are_capped_at_17_seconds(void **state G_GNUC_UNUSED)
{
	const time_ps cap = 1024 * PS_PER_NS << 24;

	rig.cable.settings.roce.retry_limit = 0;
	rig.cable.settings.roce.exponential_retries = 25;
	rig_plug();
	send_frames(1);

	time_ps sent = last_sent(0).time, wait = TIMEOUT;

	rig_wait(40 * cap);
	for (int retry = 0; retry < 50; retry++, wait = MIN(2 * wait, cap)) {
		time_ps again = assert_resent(0).time;

		assert_about(again - sent, wait);
		sent = again;
	}
	acknowledge(0);
	assert_int_equal(rig.job.times, 1);
}

static void progress_restores_the_retries(void **state G_GNUC_UNUSED)
{
	rig.cable.settings.roce.retry_limit = 1;
	rig.mrc.infer_loss = false;
	rig_plug();
	send_frames(4);
	for (uint32_t psn = 0; psn < 4; psn++) {
		rig_wait(TIMEOUT + US);
		assert_int_equal(take_writes(), 4 - psn);
		answer(sack_of(last_sent(psn), psn + 1, 0));
	}
	assert_int_equal(failure(), QP_HEALTHY);
}

static void a_time_out_resends_only_the_holes(void **state G_GNUC_UNUSED)
{
	rig_plug();
	send_frames(6);
	answer(sack_of(last_sent(5), 1, 0x1a));
	rig_wait(TIMEOUT + US);
	assert_resent(1);
	assert_resent(3);
	assert_int_equal(take_writes(), 0);
}

/*
 * The timer runs out while the oldest frame waits to be sent again. Then the window shuts on frames
 * that are lost, and the tail probes have been used up.
 */
static void a_window_that_shuts_on_a_waiting_resend_is_timed(void **state G_GNUC_UNUSED)
{
	plug_with_window(0);
	send_frames(3);
	rig_wait(TIMEOUT - 2 * US);
	nic_qp_limit(rig_qp(REQUESTER), 0, rig.cable.now + 10 * US);
	answer(nack_of(last_sent(0), NACK_TRIMMED));
	rig_wait(5 * US);
	spy.window = 1;
	answer(nack_of(last_sent(1), NACK_TRIMMED));
	assert_false(nic_qp_status(rig_qp(REQUESTER)).waits_untimed);
	rig_wait(2 * TIMEOUT);
	assert_resent(0);
}

/* At 1 Gb/s, a frame takes 9 us. None of these asks for an answer, so none is overdue. */
static void a_timer_left_by_earlier_work_spares_unasked_frames(void **state G_GNUC_UNUSED)
{
	struct job_done slow;

	rig_plug();
	send_frames(1);
	answer(sack_of(last_sent(0), 1, 0));
	nic_qp_limit(rig_qp(REQUESTER), 1e9, 0);
	cable_post(&rig.cable, rig_qp(REQUESTER), &slow, VERB_WRITE, 102400, 102400);
	rig_wait(100 * PS_PER_NS);
	acknowledge(0);
	rig_wait(TIMEOUT + 20 * US);
	assert_int_equal(rig_source().frames_retx, 0);
}

/* Frames of one message each, 10 us apart, which is five idle round trips. */
static void send_apart(struct job_done *jobs, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		rig_wait(10 * US);
		cable_post(&rig.cable, rig_qp(REQUESTER), &jobs[i], VERB_WRITE, MTU, MTU);
	}
	rig_wait(US);
	take_writes();
}

/* 7.4.5. */
static void a_loss_is_inferred_only_once_for_each_frame(void **state G_GNUC_UNUSED)
{
	struct job_done jobs[4];

	plug_with_window(0);
	send_apart(jobs, 2);
	answer(sack_of(last_sent(1), 0, 2));

	time_ps inferred = assert_resent(0).time;

	assert_int_equal(spy.lost.cause, ROCEMU_CC_INFERRED);
	send_apart(jobs + 2, 2);
	answer(sack_of(last_sent(3), 0, 0xe));
	cable_run(&rig.cable, inferred + TIMEOUT - US);
	assert_int_equal(take_writes(), 0);
	rig_wait(2 * US);
	assert_resent(0);
	assert_int_equal(rig_source().losses_inferred, 1);
	assert_int_equal(spy.lost.cause, ROCEMU_CC_TIMED_OUT);
}

static void inference_can_be_turned_off(void **state G_GNUC_UNUSED)
{
	struct job_done jobs[2];

	rig.mrc.infer_loss = false;
	rig_plug();
	send_apart(jobs, 2);
	answer(sack_of(last_sent(1), 0, 2));
	assert_int_equal(take_writes(), 0);
}

static void a_probe_finds_a_lost_tail_before_the_time_out(void **state G_GNUC_UNUSED)
{
	rig_plug();
	send_frames(3);
	rig_wait(5 * IDLE_RTT);

	struct fields probe = rig_take(REQUESTER, MRC_PROBE);

	/* Tables 7-8 and 7-19. */
	assert_int_equal(probe.head.traffic_class, DATA_CLASS);
	assert_int_equal(probe.probe.source_context, 0x11);
	assert_int_equal(probe.probe.destination_context, 0x22);
	assert_true(probe.time > last_sent(2).time + IDLE_RTT);
	answer(sack_of(probe, 2, 0));
	assert_resent(2);
	assert_int_equal(take_writes() + rig_source().timeouts, 0);
}

static void unanswered_probes_are_few_and_each_has_its_own_id(void **state G_GNUC_UNUSED)
{
	rig.cable.settings.roce.retransmit_timeout = TIME_NEVER;
	rig_plug();
	send_frames(1);
	cable_run(&rig.cable, TIME_NEVER);
	assert_in_range(rig_untaken(REQUESTER), 2, 8);
	assert_int_not_equal(rig_take(REQUESTER, MRC_PROBE).probe.id,
	                     rig_take(REQUESTER, MRC_PROBE).probe.id);
	assert_true(nic_qp_status(rig_qp(REQUESTER)).waits_untimed);
}

static void a_lost_transport_ack_is_drawn_again(void **state G_GNUC_UNUSED)
{
	for (int probe_is_answered = 0; probe_is_answered < 2; probe_is_answered++) {
		rig_renew();
		rig_plug();
		send_frames(3);
		answer(sack_of(last_sent(2), 3, 0));
		rig_wait(probe_is_answered ? 5 * IDLE_RTT : TIMEOUT);
		if (probe_is_answered)
			answer(sack_of(rig_take(REQUESTER, MRC_PROBE), 3, 0));
		assert_true(assert_resent(2).head.flags & BTH_ASKS_ACK);
		assert_int_equal(take_writes(), 0);
		assert_int_equal(rig_source().timeouts, !probe_is_answered);
		acknowledge(2);
		assert_int_equal(rig.job.times, 1);
	}
}

static void a_peer_that_sacks_but_never_acks_fails_the_qp(void **state G_GNUC_UNUSED)
{
	rig_plug();
	send_frames(1);
	answer(sack_of(last_sent(0), 1, 0));
	for (int round = 0; round < 1000 && !failure(); round++) {
		rig_wait(US);
		while (rig_untaken(REQUESTER))
			answer(sack_of(rig_take_any(REQUESTER), 1, 0));
	}
	assert_int_equal(failure(), QP_RETRIES_EXCEEDED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_nack_has_its_frame_sent_again_on_another_path),
		RIG_TEST(an_unexpected_event_fails_the_qp),
		RIG_TEST(stale_nacks_draw_nothing),
		RIG_TEST(one_frame_may_draw_only_so_many_nacks),
		RIG_TEST(a_resend_obeys_the_window_and_a_sack_cancels_it),
		RIG_TEST(time_outs_are_linear_and_then_exponential),
		RIG_TEST(endless_retries_are_capped_at_17_seconds),
		RIG_TEST(progress_restores_the_retries),
		RIG_TEST(a_time_out_resends_only_the_holes),
		RIG_TEST(a_window_that_shuts_on_a_waiting_resend_is_timed),
		RIG_TEST(a_timer_left_by_earlier_work_spares_unasked_frames),
		RIG_TEST(a_loss_is_inferred_only_once_for_each_frame),
		RIG_TEST(inference_can_be_turned_off),
		RIG_TEST(a_probe_finds_a_lost_tail_before_the_time_out),
		RIG_TEST(unanswered_probes_are_few_and_each_has_its_own_id),
		RIG_TEST(a_lost_transport_ack_is_drawn_again),
		RIG_TEST(a_peer_that_sacks_but_never_acks_fails_the_qp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
