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
	static _Alignas(16) uint8_t state[256];

	assert_true(cc_choose(spec, &choice, NULL));
	assert_true(choice.algorithm->state_size <= sizeof(state));
	profile.algorithm = choice.algorithm;
	pacer_init(&pacer, &profile, state);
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
	assert_float_equal((float)pacer.cc.window_bytes, (float)(frames * MTU), 1.5);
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
	assert_float_equal((float)pacer.cc.alpha, (float)alpha, 1e-6);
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
	assert_float_equal((float)pacer.cc.rate_bps, 250.0 / 1024 * MTU * 8 * 1000, 1);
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
		cmocka_unit_test(bad_choices_name_the_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
