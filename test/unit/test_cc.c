/* SPDX-License-Identifier: BSD-3-Clause */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "roce/pacer.h"

/* 20 us at this rate is 250 frames. */
#define LINE 100e9
#define MTU 1000
#define BASE_RTT (8 * PS_PER_US)

static struct cc_choice choice;
static struct pacer pacer;

static void start(const char *spec)
{
	static struct pacer_profile profile = {.port = {LINE, MTU, choice.params, BASE_RTT}};
	static union rate_control_room room;

	assert_true(cc_choose(spec, &choice, NULL));
	profile.algorithm = choice.algorithm;
	pacer_init(&pacer, &profile, &room.control);
	pacer_restart(&pacer, 0);
}

static void acknowledge(time_ps now, uint64_t frames, time_ps rtt)
{
	pacer_on_ack(&pacer, now,
	             &(struct rocemu_cc_ack){
			     .acked_bytes = frames * MTU, .rtt = rtt, .acked_frames = frames});
}

static void assert_window(double frames)
{
	assert_float_equal((float)pacer.control->cc.window_bytes, (float)(frames * MTU), 1.5);
}

static void dctcp_cuts_once_a_window_by_the_marked_share(void **state G_GNUC_UNUSED)
{
	start("dctcp");
	assert_true(choice.sends_cnps && choice.cnp_interval == 0);
	assert_window(250);
	for (int i = 0; i < 50; i++)
		pacer_on_cnp(&pacer, PS_PER_US);
	assert_window(125);

	double alpha = 15.0 / 16 + 50.0 / 250 / 16;

	acknowledge(2 * PS_PER_US, 250, PS_PER_US);
	assert_float_equal((float)pacer.control->cc.alpha, (float)alpha, 1e-6);
	acknowledge(3 * PS_PER_US, 125, PS_PER_US);
	assert_window(126);
	pacer_on_cnp(&pacer, 4 * PS_PER_US);
	assert_window(126 * (1 - alpha * 15 / 16 / 2));
	pacer_on_loss(&pacer, 5 * PS_PER_US, ROCEMU_CC_LOSS_TIMEOUT);
	assert_window(1);
}

static void dctcp_opens_its_window_to_a_long_path(void **state G_GNUC_UNUSED)
{
	start("dctcp");
	acknowledge(100 * PS_PER_US, 250, 100 * PS_PER_US);
	assert_window(500);
	acknowledge(200 * PS_PER_US, 10000, 100 * PS_PER_US);
	assert_window(2 * 1250);
}

static void swift_follows_the_delay(void **state G_GNUC_UNUSED)
{
	start("swift");
	assert_false(choice.sends_cnps);
	acknowledge(100 * PS_PER_US, 10, 50 * PS_PER_US);
	assert_window(250 * (1 - 0.8 * 25 / 50));
	acknowledge(149 * PS_PER_US, 10, 50 * PS_PER_US);
	assert_window(150);
	acknowledge(160 * PS_PER_US, 150, 20 * PS_PER_US);
	assert_window(151);
	acknowledge(2000 * PS_PER_US, 10, 1000 * PS_PER_US);
	assert_window(75.5);
}

static void swift_paces_below_one_frame(void **state G_GNUC_UNUSED)
{
	start("swift");
	for (unsigned i = 1; i <= 10; i++)
		acknowledge(i * PS_PER_MS, 1, PS_PER_MS);
	assert_window(1);
	assert_float_equal((float)pacer.control->cc.rate_bps, 250.0 / 1024 * MTU * 8 * 1000, 1);
}

static void assert_gbps(double gbps)
{
	assert_float_equal((float)(pacer.control->cc.rate_bps / 1e9), (float)gbps, 1e-4);
}

static void time_round(double rtt_us)
{
	acknowledge(pacer.control->now + PS_PER_MS, 1, (time_ps)(rtt_us * PS_PER_US));
}

/* Algorithm 1 of the paper, with its parameters. A step is 0.1 Gb/s. */
static void timely_follows_the_gradient_between_its_thresholds(void **state G_GNUC_UNUSED)
{
	double gbps = 100, difference = 0.875 * 10;

	start("timely");
	assert_false(choice.sends_cnps || cc_feedback_bytes(&choice));
	time_round(100);
	assert_gbps(gbps);
	time_round(110);
	assert_gbps(gbps *= 1 - 0.8 * difference / 20);
	acknowledge(pacer.control->now, 1, 0);
	assert_gbps(gbps);
	/* The smoothed difference is still above 0. */
	time_round(110);
	assert_gbps(gbps *= 1 - 0.8 * 0.125 * difference / 20);
	for (int round = 1; round <= 7; round++) {
		time_round(110 - round);
		assert_gbps(gbps += round < 5 ? 0.1 : 0.5);
	}
}

static void timely_ignores_the_gradient_beyond_its_thresholds(void **state G_GNUC_UNUSED)
{
	start("timely");
	time_round(2000);
	time_round(1000);
	assert_gbps(100 * (1 - 0.8 * (1 - 500.0 / 1000)));
	time_round(10);
	for (int round = 0; round < 4; round++)
		time_round(20 + 9 * round);
	assert_gbps(60.5);
	time_round(400);
	assert_gbps(0.1);
}

/* The second of two hops at 100G has sent at `load` for `ns`; the first is half as busy. */
static void report(double load, uint32_t ns, uint64_t queue_bytes, bool ends_round, uint32_t path)
{
	static struct rocemu_cc_hop hops[2] = {{LINE, 0, UINT32_MAX - 9000, 0},
	                                       {LINE, 0, 0, UINT32_MAX - 9000}};

	for (unsigned i = 0; i < 2; i++) {
		hops[i].time_ns += ns;
		hops[i].wire_bytes += (uint32_t)(load * ns * 12.5 * (i + 1) / 2);
	}
	hops[1].queue_bytes = queue_bytes;
	pacer_on_ack(&pacer, pacer.control->now + ns * PS_PER_NS,
	             &(struct rocemu_cc_ack){.rtt = ends_round ? BASE_RTT : 0,
	                                     .path = path,
	                                     .hop_count = 2,
	                                     .hops = hops});
}

/* Algorithm 1 of the paper. B x T is 100,000 bytes, and a step is 0.04 Gb/s. */
static void hpcc_scales_from_its_reference_by_the_busiest_hop(void **state G_GNUC_UNUSED)
{
	start("hpcc");
	assert_window(100);
	report(1, 8000, 100000, true, 1);
	assert_gbps(100);
	/* The lesser of two queues counts, and half of T moves U half-way from 1 to 2. */
	report(1, 4000, 300000, false, 1);
	assert_gbps(100 * 0.95 / 1.5 + 0.04);
	assert_window(64);
	report(1, 8000, 100000, true, 1);

	double reference = 100 * 0.95 / 2 + 0.04;

	assert_gbps(reference);
	/* Another path's counters say nothing beside this one's. */
	report(1, 8000, 900000, true, 2);
	assert_gbps(reference);
	for (int stage = 0; stage < 5; stage++) {
		report(0.5, 8000, 0, true, 2);
		assert_gbps(reference += 0.04);
	}
	report(0.5, 8000, 0, true, 2);
	assert_gbps(reference * 0.95 / 0.5 + 0.04);
}

static void hpcc_can_keep_its_window_and_heed_one_ack_a_round(void **state G_GNUC_UNUSED)
{
	start("hpcc");
	assert_true(cc_set_param(&choice, "variable_window", 0, NULL));
	assert_true(cc_set_param(&choice, "fast_react", 0, NULL));
	report(1, 8000, 100000, true, 1);
	report(1, 4000, 0, false, 1);
	assert_gbps(100);
	report(1, 4000, 100000, true, 1);
	assert_gbps(100 * 0.95 / 2 + 0.04);
	assert_window(100);
}

static void assert_refused(bool ok, GError **error, const char *words)
{
	assert_false(ok);
	assert_non_null(strstr((*error)->message, words));
	g_clear_error(error);
}

static void bad_choices_name_the_remedy(void **state G_GNUC_UNUSED)
{
	GError *error = NULL;

	assert_refused(cc_choose("mine.so", &choice, &error), &error, "./mine.so");
	assert_refused(cc_choose("dcqcn:", &choice, &error), &error, "nvidia, paper, otg or ns3");
	assert_refused(cc_choose("swift:ns3", &choice, &error), &error, "no presets");
	assert_refused(cc_set_param(&choice, "cnp_interval_us", 1, &error), &error, "beta");
	assert_refused(cc_set_param(&choice, "beta", NAN, &error), &error, "from 0 to 1");
	assert_refused(cc_set_param(&choice, "beta", 1.0000001, &error), &error, "is 1.0000001,");
	assert_refused(cc_set_param(&choice, "ack_frames", 1, &error), &error, "no parameter");
	assert_true(cc_choose("hpcc", &choice, NULL));
	assert_refused(cc_set_param(&choice, "eta", 1, &error), &error,
	               "ack_frames, telemetry_hops");
	assert_refused(cc_set_param(&choice, "telemetry_hops", 9, &error), &error, "from 1 to 8");
	assert_refused(cc_set_param(&choice, "ack_frames", 1.5, &error), &error, "whole number");
	assert_true(cc_choose("dcqcn:otg", &choice, NULL));
	assert_refused(cc_set_otg_param(&choice, "alpha_update_period", 0, &error), &error,
	               "alpha_update_period");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dctcp_cuts_once_a_window_by_the_marked_share),
		cmocka_unit_test(dctcp_opens_its_window_to_a_long_path),
		cmocka_unit_test(swift_follows_the_delay),
		cmocka_unit_test(swift_paces_below_one_frame),
		cmocka_unit_test(timely_follows_the_gradient_between_its_thresholds),
		cmocka_unit_test(timely_ignores_the_gradient_beyond_its_thresholds),
		cmocka_unit_test(hpcc_scales_from_its_reference_by_the_busiest_hop),
		cmocka_unit_test(hpcc_can_keep_its_window_and_heed_one_ack_a_round),
		cmocka_unit_test(bad_choices_name_the_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
