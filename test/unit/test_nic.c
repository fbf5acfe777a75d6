/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's arbitration, pacing, pauses and checks of what arrives. */

#include <math.h>

#include "cable.h"
#include "wire/pause.h"

#define MESSAGE (128 * 1024)
#define ENDLESS (UINT64_C(1) << 40)
#define QUANTUM (64 * 20) /* picoseconds at 400G */

static void assert_near(double value, double expected, double share)
{
	if (fabs(value - expected) > share * expected)
		fail_msg("%g is not within %g of %g", value, share, expected);
}

static uint64_t frames_sent(const struct cable *cable, unsigned qp)
{
	return cable->counters[qp][0].source.frames_tx;
}

static void run_for(struct cable *cable, time_ps span)
{
	cable_run(cable, cable->now + span);
}

static void pause_sender(struct cable *cable, bool global, uint8_t priorities, uint16_t quanta)
{
	uint8_t data[FRAME_HEAD_BYTES];
	struct frame frame = {.data = data, .time = cable->now};
	struct pause pause = {.global = global, .priorities = priorities};

	for (int i = 0; i < PRIORITIES; i++)
		pause.quanta[i] = quanta;
	pause_write(&frame, &cable->nics[1].mac, &pause);
	cable_put(cable, 0, &frame, 0);
}

static void takes_the_time_that_arithmetic_gives(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done job;

	cable_init(&cable);
	cable_plug(&cable, 1);

	time_ps start = cable.now;

	cable_post(&cable, cable.qps[0][0], &job, VERB_WRITE, 10 * MESSAGE, MESSAGE);
	cable_run(&cable, TIME_NEVER);
	assert_int_equal(job.at - start, (10 * (32 * 4178 + 16) + 86) * 20 + 2 * CABLE_DELAY);
	cable_clear(&cable);
}

static void shares_the_line_fairly_beside_a_paced_qp(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done jobs[4];

	cable_init(&cable);
	cable_plug(&cable, 4);
	nic_qp_limit(cable.qps[3][0], 10e9, 0);
	for (unsigned i = 0; i < 4; i++)
		cable_post(&cable, cable.qps[i][0], &jobs[i], VERB_SEND, ENDLESS, MESSAGE);
	run_for(&cable, 2 * PS_PER_MS);
	for (unsigned i = 0; i < 4; i++)
		assert_near((double)frames_sent(&cable, i) * 4178 * 8 / 2e-3, i == 3 ? 10e9 : 130e9,
		            0.005);
	cable_clear(&cable);
}

static void keeps_the_rate_of_a_fast_paced_qp_among_greedy_ones(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done jobs[4];

	cable_init(&cable);
	cable_plug(&cable, 4);
	nic_qp_limit(cable.qps[3][0], 70e9, 0);
	for (unsigned i = 0; i < 4; i++)
		cable_post(&cable, cable.qps[i][0], &jobs[i], VERB_SEND, ENDLESS, MESSAGE);
	run_for(&cable, 2 * PS_PER_MS);
	for (unsigned i = 0; i < 4; i++)
		assert_near((double)frames_sent(&cable, i) * 4178 * 8 / 2e-3, i == 3 ? 70e9 : 110e9,
		            0.01);
	cable_clear(&cable);
}

static void a_rate_limit_holds_the_data_that_reads_fetch(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done job;

	cable_init(&cable);
	cable_plug(&cable, 1);
	nic_qp_limit(cable.qps[0][0], 100e9, 0);
	cable_post(&cable, cable.qps[0][0], &job, VERB_READ, ENDLESS, MESSAGE);
	run_for(&cable, 10 * PS_PER_MS);
	assert_near((double)cable.counters[0][0].destination.frames_rx * 4178 * 8 / 10e-3, 100e9,
	            0.002);
	cable_clear(&cable);
}

static void a_pause_stops_its_priority_for_its_quanta(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done jobs[2];

	cable_init(&cable);
	cable_plug(&cable, 1);
	cable.qp.data_class = 32 << 2;
	cable_add_qp(&cable);
	pause_sender(&cable, false, 1 << 3, 10000);
	for (unsigned i = 0; i < 2; i++)
		cable_post(&cable, cable.qps[i][0], &jobs[i], VERB_SEND, ENDLESS, MESSAGE);
	run_for(&cable, 10000 * QUANTUM);
	assert_int_equal(frames_sent(&cable, 0), 0);
	assert_int_equal(frames_sent(&cable, 1), 10000 * 64 / 4178 + 1);
	run_for(&cable, 10 * PS_PER_US);
	assert_true(frames_sent(&cable, 0) > 0);
	assert_int_equal(cable_counters(&cable, 0).priority[3].paused, 10000 * QUANTUM);
	cable_clear(&cable);
}

static void a_pause_is_delayed_replaced_and_ended(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done job;

	cable_init(&cable);
	cable.settings.flow_control = FLOW_CONTROL_GLOBAL;
	cable.settings.pfc_delay_quanta = 1000;
	cable_plug(&cable, 1);
	cable_post(&cable, cable.qps[0][0], &job, VERB_SEND, ENDLESS, MESSAGE);
	pause_sender(&cable, true, 0, 5000);
	run_for(&cable, 5000 * QUANTUM);
	pause_sender(&cable, true, 0, 60000);
	run_for(&cable, 20000 * QUANTUM);
	assert_int_equal(frames_sent(&cable, 0), 1000 * 64 / 4178 + 1);
	pause_sender(&cable, true, 0, 0);
	run_for(&cable, 2000 * QUANTUM);
	assert_int_equal(frames_sent(&cable, 0), 2 * (1000 * 64 / 4178 + 1));
	assert_int_equal(cable_counters(&cable, 0).priority[3].paused, 25000 * QUANTUM);
	assert_int_equal(cable_counters(&cable, 0).global_pause_frames_rx, 3);
	cable_clear(&cable);
}

static void a_slow_receiver_holds_the_sender_to_its_rate(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done job;

	cable_init(&cable);
	cable.settings.slow_receiver = (struct slow_receiver){100e9, 100000, 60000, 200000};
	cable_plug(&cable, 1);
	cable_post(&cable, cable.qps[0][0], &job, VERB_SEND, ENDLESS, MESSAGE);
	run_for(&cable, 4 * PS_PER_MS);
	assert_near((double)frames_sent(&cable, 0) * 4178 * 8 / 4e-3, 100e9, 0.005);
	assert_int_equal(cable_counters(&cable, 1).drops[DROP_RX_BUFFER], 0);
	assert_true(cable_counters(&cable, 1).priority[3].pause_frames_tx > 0);
	cable_clear(&cable);
}

static bool mark_every_tenth(struct cable *cable G_GNUC_UNUSED, int from, struct frame *frame,
                             const struct roce_packet *packet)
{
	if (from == 0 && packet->psn % 10 == 0)
		ip_set_traffic_class(frame->data + ETHERNET_BYTES, 24 << 2 | ECN_CE);
	return true;
}

static void counts_marks_and_spaces_cnps(void **state G_GNUC_UNUSED)
{
	struct cable cable;
	struct job_done job;

	cable_init(&cable);
	cable.settings.roce.cc.sends_cnps = true;
	cable.settings.roce.cc.cnp_interval = 4 * PS_PER_US;
	cable.watch = mark_every_tenth;
	cable_plug(&cable, 1);
	cable_post(&cable, cable.qps[0][0], &job, VERB_SEND, 1000 * 4096, MESSAGE);
	cable_run(&cable, TIME_NEVER);
	assert_int_equal(cable.counters[0][1].destination.ecn_ce_rx, 100);
	/* Marks come 0.8356 us apart, so every fifth is the first after 4 us. */
	assert_int_equal(cable.counters[0][0].source.cnp_rx, 20);
	cable_clear(&cable);
}

/* Damage the fifth frame, which would otherwise continue a checked stream. */
static bool damage(struct cable *cable, int from, struct frame *frame,
                   const struct roce_packet *packet)
{
	int *offset = cable->context;

	if (from == 0 && packet->psn == 4 && *offset >= 0) {
		if (*offset < frame->stored)
			frame->data[*offset] ^= 0x04;
		else
			frame->trailer ^= 1;
		*offset = -1;
	}
	return true;
}

static void drops_a_frame_with_any_header_byte_damaged(void **state G_GNUC_UNUSED)
{
	for (int byte = 0; byte <= 54; byte++) {
		/* No check covers the source MAC, the UDP checksum or the BTH's congestion bits. */
		bool unchecked = (byte >= 6 && byte < 12) || byte == 40 || byte == 41 || byte == 46;
		int offset = byte;
		struct cable cable;
		struct job_done job;

		cable_init(&cable);
		cable.watch = damage;
		cable.context = &offset;
		cable_plug(&cable, 1);
		cable_post(&cable, cable.qps[0][0], &job, VERB_WRITE, MESSAGE, MESSAGE);
		cable_run(&cable, TIME_NEVER);
		assert_int_equal(job.times, 1);
		assert_int_equal(cable_qp_counters(&cable, 0).source.nack_rx, !unchecked);
		cable_clear(&cable);
	}
}

static void gives_up_on_a_silent_neighbour(void **state G_GNUC_UNUSED)
{
	struct cable cable;

	cable_init(&cable);
	cable.nics[0].prefix = 32;
	cable.nics[0].gateway = ip_from_v4((uint8_t[]){192, 0, 2, 254});
	cable_plug(&cable, 1);
	assert_true(nic_port_is_resolving(cable.ports[0]));
	cable_run(&cable, TIME_NEVER);
	assert_false(nic_port_is_resolving(cable.ports[0]));
	assert_int_equal(nic_qp_status(cable.qps[0][0]).failure, QP_NO_NEIGHBOUR);
	cable_clear(&cable);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(takes_the_time_that_arithmetic_gives),
		cmocka_unit_test(shares_the_line_fairly_beside_a_paced_qp),
		cmocka_unit_test(keeps_the_rate_of_a_fast_paced_qp_among_greedy_ones),
		cmocka_unit_test(a_rate_limit_holds_the_data_that_reads_fetch),
		cmocka_unit_test(a_pause_stops_its_priority_for_its_quanta),
		cmocka_unit_test(a_pause_is_delayed_replaced_and_ended),
		cmocka_unit_test(a_slow_receiver_holds_the_sender_to_its_rate),
		cmocka_unit_test(counts_marks_and_spaces_cnps),
		cmocka_unit_test(drops_a_frame_with_any_header_byte_damaged),
		cmocka_unit_test(gives_up_on_a_silent_neighbour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
