/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests that a responder does not take: not yet, not so early, or not at all. */

#include "cable.h"
#include "nic/port_state.h"
#include "roce/rc/qp.h"

#define MTU 1024
#define RNR_DELAY (640 * PS_PER_US)

static struct cable cable;
static struct job_done job;
static uint8_t opcode, syndrome;
static uint32_t refused_psn;
static bool delays_first;

static int set_up(void **state G_GNUC_UNUSED)
{
	cable_init(&cable);
	cable.qp.mtu = MTU;
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	cable_clear(&cable);
	return 0;
}

static enum qp_failure failure_at(int side)
{
	return nic_qp_status(cable.qps[0][side]).failure;
}

static void refresh_icrc(struct frame *frame)
{
	frame->trailer =
		icrc_of_packet(frame->data + ETHERNET_BYTES, frame->stored - ETHERNET_BYTES);
}

/* The receiver posts nothing until the hundredth RNR NAK has been waited out. */
static void send_to_a_late_receiver(void)
{
	cable_plug(&cable, 1);

	struct responder *responder = &rc_qp(&cable.qps[0][1].slot->qp)->responder;

	responder->receives = 0;
	cable_post(&cable, cable.qps[0][0], &job, VERB_SEND, 16, 8);
	cable_run(&cable, cable.now + 100 * RNR_DELAY);
	responder->receives = 2;
	cable_run(&cable, TIME_NEVER);
}

static void the_lesser_rnr_count_holds_and_7_is_for_ever(void **state)
{
	static const struct {
		uint8_t own, peers, naks;
	} cases[] = {{7, 7, 100}, {6, 7, 7}, {8, 7, 9}, {7, 3, 4},
	             {20, 6, 7},  {1, 6, 2}, {7, 0, 1}};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		set_up(state);
		cable.settings.roce.rnr_retry_limit = cases[i].own;
		cable.qp.remote.terms =
			(struct qp_terms){.stated = true, .rnr_retries = cases[i].peers};
		send_to_a_late_receiver();
		assert_int_equal(cable_qp_counters(&cable, 0).source.nack_rnr_rx, cases[i].naks);
		assert_int_equal(failure_at(0), i ? QP_RNR_RETRIES_EXCEEDED : QP_HEALTHY);
		assert_int_equal(job.times, !i);
		tear_down(state);
	}
}

/* As Soft-RoCE does for the next frame. Every other one comes after the sender's next try. */
static bool add_sequence_nak(struct cable *watched, int from, struct frame *frame,
                             const struct roce_packet *packet)
{
	if (from == 0 || (packet->bth[BTH_BYTES] & SYNDROME_KIND) != SYNDROME_RNR)
		return true;
	cable_put(watched, 0, frame, CABLE_DELAY);
	frame->data[packet->bth - frame->data + BTH_BYTES] = SYNDROME_SEQUENCE_ERROR;
	refresh_icrc(frame);
	cable_put(watched, 0, frame,
	          2 * CABLE_DELAY +
	                  cable_qp_counters(watched, 1).destination.nack_tx % 2 * RNR_DELAY);
	return false;
}

static void sequence_naks_do_not_end_the_wait(void **state G_GNUC_UNUSED)
{
	cable.settings.roce.rnr_retry_limit = 7;
	cable.settings.roce.retry_limit = 1;
	cable.watch = add_sequence_nak;
	send_to_a_late_receiver();
	assert_int_equal(job.times, 1);
	assert_int_equal(cable.failures, 0);
}

/* The second message becomes the request under test. An AtomicETH has 28 bytes. */
static bool change_opcode(struct cable *watched, int from, struct frame *frame,
                          const struct roce_packet *packet)
{
	if (from == 1) {
		syndrome = packet->bth[BTH_BYTES];
		refused_psn = packet->psn;
	} else if (packet->psn == 1) {
		frame->data[packet->bth - frame->data] = opcode;
		memset(frame->data + frame->stored, 0x5a, 28);
		frame->stored += 28;
		refresh_icrc(frame);
	} else if (delays_first) {
		cable_put(watched, 1, frame, 2 * CABLE_DELAY);
		return false;
	}
	return true;
}

/* Compare and Swap is 0x13 and Fetch and Add 0x14. The NAK is Invalid Request. */
static void unsupported_requests_draw_a_nak(void **state)
{
	for (unsigned i = 2 * 0x13; i < 2 * 0x20; i++) {
		opcode = (uint8_t)(i / 2);
		delays_first = i % 2;
		set_up(state);
		cable.settings.roce.rx_reordering = true;
		cable.watch = change_opcode;
		cable_plug(&cable, 1);
		cable_post(&cable, cable.qps[0][0], &job, VERB_SEND, 2 * 28, 28);
		cable_run(&cable, TIME_NEVER);
		assert_int_equal(syndrome, 0x61);
		assert_int_equal(refused_psn, 1);
		assert_int_equal(cable.counters[0][0].source.messages_sent, 1);
		assert_int_equal(failure_at(1), QP_UNSUPPORTED_REQUEST);
		assert_int_equal(failure_at(0), QP_REMOTE_INVALID_REQUEST);
		tear_down(state);
	}
}

/* The first frame is so late that the last six overflow the window twice, before and after a NAK.
 */
static bool overflow_the_window(struct cable *watched, int from, struct frame *frame,
                                const struct roce_packet *packet)
{
	if (from == 0 && packet->psn == 0)
		cable_put(watched, 1, frame, 60 * PS_PER_US);
	return from == 1 || packet->psn != 0;
}

static void frames_beyond_the_window_are_asked_for_again(void **state G_GNUC_UNUSED)
{
	cable.settings.roce.rx_reordering = true;
	cable.watch = overflow_the_window;
	cable_plug(&cable, 1);
	cable_post(&cable, cable.qps[0][0], &job, VERB_WRITE, 1030 * MTU, 1030 * MTU);
	cable_run(&cable, TIME_NEVER);
	assert_int_equal(job.times, 1);
	assert_int_equal(cable_counters(&cable, 1).drops[DROP_REORDER_WINDOW], 2 * 6);
	assert_int_equal(cable.counters[0][1].destination.frames_rx, 2 * 1030 + 6);
	assert_int_equal(cable_qp_counters(&cable, 0).source.frames_retx, 1030 + 6);
	assert_int_equal(cable_qp_counters(&cable, 0).source.timeouts, 0);
}

#define CABLED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_lesser_rnr_count_holds_and_7_is_for_ever),
		CABLED(sequence_naks_do_not_end_the_wait),
		cmocka_unit_test(unsupported_requests_draw_a_nak),
		CABLED(frames_beyond_the_window_are_asked_for_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
