/* SPDX-License-Identifier: BSD-3-Clause */
/* NSCC's rules, with the constants that uet-htsim has at 400 Gb/s and a round trip of 8.33792 us.
 */

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "roce/pacer.h"

#define RTT 8337920
#define TARGET 6253440
#define PERIOD (RTT + TARGET)
#define ALPHA 3794.68 /* bytes for each microsecond */
#define FI 56920.2
#define ETA 1707.61
#define FI_SCALE 0.694827
#define MAX_WINDOW 625344
#define PACKET 4160
#define WEIGHT 0.0125
#define US PS_PER_US

static struct cc_choice choice;
static struct pacer pacer;

static void start_with(bool trims, const char *param, double value)
{
	static struct pacer_profile profile = {.port = {400e9, 4096, choice.params, RTT, 0}};
	static union rate_control_room room;

	assert_true(cc_choose("nscc", &choice, NULL));
	assert_true(!param || cc_set_param(&choice, param, value, NULL));
	profile.algorithm = choice.algorithm;
	profile.port.trims = trims;
	pacer_init(&pacer, &profile, &room.control);
	pacer_restart(&pacer, 0);
}

static void sack(time_ps now, uint64_t bytes, time_ps delay, bool marked)
{
	pacer_on_ack(&pacer, now,
	             &(struct rocemu_cc_ack){.acked_bytes = bytes,
	                                     .marked_frames = marked,
	                                     .has_feedback = true,
	                                     .echo_rtt = RTT + delay,
	                                     .in_flight_bytes = 100000});
}

static void lose(time_ps now, enum rocemu_cc_cause cause, uint32_t bytes)
{
	assert_true(pacer_on_frame_lost(&pacer, now,
	                                &(struct rocemu_cc_lost_frame){.cause = cause,
	                                                               .bytes = bytes,
	                                                               .in_flight_bytes = 100000}));
}

/* Below the largest window, so that increases show. */
static void start_at(uint32_t window)
{
	start_with(true, "quick_adapt", 0);
	lose(0, ROCEMU_CC_TIMED_OUT, MAX_WINDOW - window);
}

#define assert_window(bytes) \
	assert_float_equal((float)pacer.control->cc.window_bytes, (float)(bytes), 2)

static double mean_delay_us(void)
{
	return pacer_sample(&pacer, pacer.control->now).series[0];
}

static void the_window_is_between_a_packet_and_one_and_a_half_bdp(void **state G_GNUC_UNUSED)
{
	start_with(true, NULL, 0);
	assert_window(MAX_WINDOW);
	sack(1, 1000000, 0, false);
	assert_window(MAX_WINDOW);
	lose(2, ROCEMU_CC_INFERRED, 1000000);
	assert_window(PACKET);
}

static void a_shorter_round_trip_lowers_the_largest_window(void **state G_GNUC_UNUSED)
{
	start_with(true, NULL, 0);
	pacer_on_ack(&pacer, 1, &(struct rocemu_cc_ack){.echo_rtt = 4 * US});
	assert_window(1.5 * 50000 * 4);
}

static void a_low_delay_adds_in_proportion_after_eight_packets(void **state G_GNUC_UNUSED)
{
	start_at(200000);
	sack(1, UINT64_C(8) * PACKET, 2 * US, false);
	assert_window(200000);
	sack(2, PACKET, 2 * US, false);
	assert_window(200000 + ALPHA * 9 * PACKET * 4.25344 / 200000);
}

static void a_high_delay_without_a_mark_adds_fairly(void **state G_GNUC_UNUSED)
{
	start_at(200000);
	sack(1, 40000, TARGET, false);
	assert_window(200000 + FI * 40000 / 200000);
}

/* Just below the target a SACK adds next to nothing, and at the target the fair increase. */
static void without_trimming_the_target_is_the_round_trip(void **state G_GNUC_UNUSED)
{
	start_with(false, NULL, 0);
	lose(0, ROCEMU_CC_TIMED_OUT, MAX_WINDOW - 200000);
	sack(1, 40000, RTT - 1, false);
	assert_window(200000);
	sack(2, 40000, RTT, false);
	assert_window(200000 + FI * 40000 / 200000);
}

static void a_mark_with_a_low_delay_changes_nothing(void **state G_GNUC_UNUSED)
{
	start_at(200000);
	sack(1, 40000, TARGET - 1, true);
	assert_window(200000);
}

static void eta_comes_once_in_a_round_trip(void **state G_GNUC_UNUSED)
{
	start_at(200000);
	sack(RTT + 1, 0, 2 * US, false);
	sack(RTT + 2, 40000, 2 * US, true);
	assert_window(200000 + ETA);
	sack(2 * RTT + 2, 0, 2 * US, false);
	assert_window(200000 + 2 * ETA);
}

static void a_window_with_no_delay_starts_the_fast_increase(void **state G_GNUC_UNUSED)
{
	start_at(20000);
	sack(1, 19000, 0, false);
	assert_window(20000);
	sack(2, 2000, US - 1, false);
	assert_window(20000 + FI_SCALE * 2000);
	sack(3, 1000, 0, false);
	sack(4, 1000, US, false);
	sack(5, 1000, 0, false);
	assert_window(20000 + FI_SCALE * 3000);
}

static void the_mean_delay_discounts_unmarked_peaks_and_counts_trims(void **state G_GNUC_UNUSED)
{
	double mean = WEIGHT * 20;

	start_at(200000);
	sack(1, 0, 20 * US, true);
	assert_float_equal((float)mean_delay_us(), (float)mean, 1e-5);
	sack(2, 0, 20 * US, false);
	mean += WEIGHT * (8.33792 / 4 - mean);
	assert_float_equal((float)mean_delay_us(), (float)mean, 1e-5);
	lose(3, ROCEMU_CC_TRIMMED, PACKET);
	mean += WEIGHT * (8.33792 - mean);
	assert_float_equal((float)mean_delay_us(), (float)mean, 1e-5);
	assert_window(200000 - PACKET);
}

static void marks_cut_by_the_mean_delay_once_in_a_round_trip(void **state G_GNUC_UNUSED)
{
	/* The delay in microseconds, and the SACKs that have it. */
	static const unsigned cases[][2] = {{10, 5}, {10, 200}, {100, 200}};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		double mean = cases[i][0] * (1 - pow(1 - WEIGHT, cases[i][1]));
		double factor = CLAMP(1 - 0.8 * (mean - 6.25344) / mean, 0.5, 1);

		start_at(200000);
		for (unsigned k = 1; k < cases[i][1]; k++)
			sack(1, 0, cases[i][0] * US, true);
		sack(RTT + 1, 0, cases[i][0] * US, true);
		assert_window(200000 * factor + ETA);
		sack(UINT64_C(2) * RTT, 0, cases[i][0] * US, true);
		assert_window(200000 * factor + ETA);
	}
}

static void quick_adapt_keeps_what_a_bad_period_delivered(void **state G_GNUC_UNUSED)
{
	start_with(true, NULL, 0);
	sack(1, 0, 0, false);
	sack(2, 30000, 0, true);
	lose(PERIOD, ROCEMU_CC_TRIMMED, PACKET);
	assert_window(MAX_WINDOW - PACKET);
	lose(PERIOD + 2, ROCEMU_CC_TRIMMED_LAST_HOP, PACKET);
	assert_window(30000);

	/* Marks and NACKs are ignored for the 100,000 bytes that were in flight. */
	sack(PERIOD + 3, 90000, 30 * US, true);
	lose(PERIOD + 4, ROCEMU_CC_TRIMMED, 9000);
	assert_window(30000);
	lose(PERIOD + 5, ROCEMU_CC_TRIMMED, 2000);
	assert_window(28000);
}

static void quick_adapt_needs_four_targets_and_little_delivered(void **state G_GNUC_UNUSED)
{
	for (int kind = 0; kind < 3; kind++) {
		uint64_t delivered = MAX_WINDOW / 8 + (kind == 1 ? 1 : -1);

		start_with(false, "target_delay_us", 6.25344);
		sack(1, 0, 0, false);
		sack(PERIOD + 2, delivered, 4 * TARGET + (kind == 2 ? -10 : 10), false);
		assert_window(kind ? MAX_WINDOW : delivered);
	}
}

/* MRC 7.5.1: a penalty of 64 for a window's bytes halves it. */
static void the_receiver_may_cut_the_window_and_give_it_back(void **state G_GNUC_UNUSED)
{
	for (uint32_t restores = 0; restores < 2; restores++) {
		struct rocemu_cc_ack ack = {.acked_bytes = 100000, .window_penalty = 64};

		start_at(200000);
		pacer_on_ack(&pacer, 1, &ack);
		pacer_on_ack(&pacer, 2, &ack);
		assert_window(100000);
		ack = (struct rocemu_cc_ack){.marked_frames = 1, .restores_window = restores};
		pacer_on_ack(&pacer, 3, &ack);
		assert_window(restores ? 200000 : 100000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_window_is_between_a_packet_and_one_and_a_half_bdp),
		cmocka_unit_test(a_shorter_round_trip_lowers_the_largest_window),
		cmocka_unit_test(a_low_delay_adds_in_proportion_after_eight_packets),
		cmocka_unit_test(a_high_delay_without_a_mark_adds_fairly),
		cmocka_unit_test(without_trimming_the_target_is_the_round_trip),
		cmocka_unit_test(a_mark_with_a_low_delay_changes_nothing),
		cmocka_unit_test(eta_comes_once_in_a_round_trip),
		cmocka_unit_test(a_window_with_no_delay_starts_the_fast_increase),
		cmocka_unit_test(the_mean_delay_discounts_unmarked_peaks_and_counts_trims),
		cmocka_unit_test(marks_cut_by_the_mean_delay_once_in_a_round_trip),
		cmocka_unit_test(quick_adapt_keeps_what_a_bad_period_delivered),
		cmocka_unit_test(quick_adapt_needs_four_targets_and_little_delivered),
		cmocka_unit_test(the_receiver_may_cut_the_window_and_give_it_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
