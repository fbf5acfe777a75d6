/* SPDX-License-Identifier: BSD-3-Clause */
/* What congestion control is told of ACKs. */

#include "cable.h"

#define MTU 1024

static struct heard {
	uint64_t bytes, frames, round_trips;
} heard;
static double rate_bps;

static void on_start(struct rocemu_cc_qp *qp, uint64_t now G_GNUC_UNUSED)
{
	qp->rate_bps = rate_bps;
}

static void on_ack(struct rocemu_cc_qp *qp G_GNUC_UNUSED, uint64_t now G_GNUC_UNUSED,
                   const struct rocemu_cc_ack *ack)
{
	heard.bytes += ack->acked_bytes;
	heard.frames += ack->acked_frames;
	heard.round_trips += ack->rtt > 0;
}

static void transfer(uint32_t version, double bps, double loss, enum verb verb, uint64_t bytes,
                     uint32_t message_bytes)
{
	const struct rocemu_cc algorithm = {
		.version = version, .on_start = on_start, .on_ack = on_ack};
	struct job_done job;
	struct cable cable;

	heard = (struct heard){0};
	rate_bps = bps;
	cable_init(&cable);
	cable.qp.mtu = MTU;
	cable.settings.roce.cc.algorithm = &algorithm;
	cable.settings.roce.retry_limit = 254;
	cable.random = random_stream(1, 0);
	cable_plug(&cable, 1);
	cable.loss = loss;
	cable_post(&cable, cable.qps[0][0], &job, verb, bytes, message_bytes);
	cable_run(&cable, TIME_NEVER);
	assert_int_equal(job.times, 1);
	cable_clear(&cable);
}

/* Twenty messages of three frames, and one of 77 bytes. */
static void each_byte_is_told_once(void **state G_GNUC_UNUSED)
{
	for (unsigned i = 0; i < 2 * VERB_COUNT; i++) {
		transfer(ROCEMU_CC_VERSION, 400e9, i % 2 * 0.1, (enum verb)(i / 2), 20 * 2500 + 77,
		         2500);
		assert_int_equal(heard.bytes, 20 * 2500 + 77);
		assert_int_equal(heard.frames, 20 * 3 + 1);
	}
}

static void version_1_counts_full_frames(void **state G_GNUC_UNUSED)
{
	transfer(1, 400e9, 0, VERB_WRITE, 20 * 2500 + 77, 2500);
	assert_int_equal(heard.bytes, (20 * 3 + 1) * MTU);
}

/* At 1 Gb/s the frames are 8.8 us apart, and a round trip takes about 1 us. */
static void every_frame_of_a_slow_qp_is_timed(void **state G_GNUC_UNUSED)
{
	transfer(ROCEMU_CC_VERSION, 1e9, 0, VERB_WRITE, 64 * MTU, 64 * MTU);
	assert_int_equal(heard.round_trips, 64);
	transfer(ROCEMU_CC_VERSION, 1e9, 0, VERB_READ, 64 * MTU, 64 * MTU);
	assert_int_equal(heard.round_trips, 64);
}

/* At 400 Gb/s a frame takes 22.12 ns, so 46.3 go in a round trip of 1,023.84 ns. */
static void a_fast_qp_times_one_frame_in_a_round_trip(void **state G_GNUC_UNUSED)
{
	transfer(ROCEMU_CC_VERSION, 400e9, 0, VERB_SEND, 47 * 20 * MTU, 47 * 20 * MTU);
	assert_int_equal(heard.round_trips, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_byte_is_told_once),
		cmocka_unit_test(version_1_counts_full_frames),
		cmocka_unit_test(every_frame_of_a_slow_qp_is_timed),
		cmocka_unit_test(a_fast_qp_times_one_frame_in_a_round_trip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
