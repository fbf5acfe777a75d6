/* SPDX-License-Identifier: BSD-3-Clause */
/* The switch's side of PFC: pausing, headroom, being paused, and the watchdog. */

#include "switch_rig.h"

#define LATER PS_PER_MS
#define END (10 * PS_PER_MS)

/* With these settings a port alone may hold 10 frames: 10,000 <= 0.125 * (90,000 - 9,000). */
#define SMALL "{'buffer_bytes': 90000, 'pfc': {'headroom_bytes': 5000}}"
#define XOFF_FRAMES 10

static unsigned quanta_of(const struct frame *frame)
{
	struct packet packet = parsed(frame);
	struct pause pause;

	assert_true(pause_parse(frame, &packet, &pause));
	assert_int_equal(pause.priorities, 1U << LOSSLESS);
	return pause.quanta[LOSSLESS];
}

static void it_pauses_refreshes_and_resumes_on_time(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new(SMALL);
	time_ps crossed = START + XOFF_FRAMES * FRAME_PS, refresh = 32767 * QUANTUM_PS;
	time_ps released = crossed + refresh * 3 / 2;
	const struct frame *out;

	switch_hold(rig->sw, 1, released);
	rig_burst(rig, 0, 1, LOSSLESS, XOFF_FRAMES + 3, START);
	rig_run(rig, END);
	assert_int_equal(switch_output(rig->sw, 0, &out), 3);
	assert_int_equal(quanta_of(&out[0]), PAUSE_MAX_QUANTA);
	assert_int_equal(out[0].time, crossed + PAUSE_PS);
	assert_int_equal(quanta_of(&out[1]), PAUSE_MAX_QUANTA);
	assert_int_equal(out[1].time, crossed + refresh + PAUSE_PS);
	/* Three frames empty the headroom, and two more make the offset below the threshold. */
	assert_int_equal(quanta_of(&out[2]), 0);
	assert_int_equal(out[2].time, released + 4 * FRAME_PS + PAUSE_PS);
	assert_int_equal(rig_discard(rig, 1), XOFF_FRAMES + 3);
	assert_int_equal(switch_run(rig->sw, END + 1), TIME_NEVER);
	rig_free(rig);
}

static void headroom_just_under_and_just_over(G_GNUC_UNUSED void **state)
{
	for (unsigned over = 0; over <= 1; over++) {
		struct rig *rig = rig_new(SMALL);

		switch_hold(rig->sw, 1, LATER);
		rig_burst(rig, 0, 1, LOSSLESS, XOFF_FRAMES + 5 + over, START);
		rig_run(rig, END);
		assert_int_equal(rig->ports[0].peak_headroom_bytes, 5000);
		assert_int_equal(rig->ports[0].drops_headroom, over);
		assert_int_equal(rig->ports[0].drops, over);
		assert_int_equal(rig_discard(rig, 1), XOFF_FRAMES + 5);
		rig_free(rig);
	}
}

static void no_headroom_and_no_buffer_leaves_nobody_paused(G_GNUC_UNUSED void **state)
{
	struct rig *rig = rig_new("{'buffer_bytes': 1, 'pfc': {'headroom_bytes': 0}}");

	rig_burst(rig, 0, 1, LOSSLESS, 3, START);
	assert_int_equal(switch_run(rig->sw, END), TIME_NEVER);
	assert_int_equal(rig_discard(rig, 0), 0);
	rig_free(rig);
}

static void a_pause_stops_only_its_own_lossless_priority(G_GNUC_UNUSED void **state)
{
	for (unsigned paused = 0; paused < PRIORITIES; paused++) {
		struct rig *rig = rig_new("{'pfc': {'priorities': [0, 1, 2, 3, 4, 6, 7]}}");
		const struct frame *out;

		rig_pause(rig, 1, paused, 1000, START);
		for (unsigned priority = 0; priority < PRIORITIES; priority++)
			rig_burst(rig, 0, 1, priority, 1, START + (priority + 1) * FRAME_PS);
		rig_run(rig, END);
		assert_int_equal(switch_output(rig->sw, 1, &out), PRIORITIES);
		assert_int_equal(out[6].time < START + 1000 * QUANTUM_PS, true);
		assert_int_equal(parsed(&out[7]).traffic_class >> 5, paused == 5 ? 7 : paused);
		assert_int_equal(out[7].time,
		                 START + (paused == 5 ? 8 * FRAME_PS : 1000 * QUANTUM_PS) +
		                         FRAME_PS);
		rig_free(rig);
	}
}

static void a_new_pause_replaces_the_timer_and_zero_resumes(G_GNUC_UNUSED void **state)
{
	for (uint16_t second = 0; second <= 100; second += 100) {
		struct rig *rig = rig_new("{}");
		time_ps held = PS_PER_US + second * QUANTUM_PS;
		const struct frame *out;

		rig_pause(rig, 1, LOSSLESS, PAUSE_MAX_QUANTA, START);
		rig_pause(rig, 1, LOSSLESS, second, START + PS_PER_US);
		rig_burst(rig, 0, 1, LOSSLESS, 1, START);
		rig_run(rig, END);
		assert_int_equal(switch_output(rig->sw, 1, &out), 1);
		assert_int_equal(out->time, START + held + FRAME_PS);
		assert_int_equal(rig->ports[1].paused_ns * PS_PER_NS, held);
		assert_int_equal(rig->ports[1].pause_frames_rx, 2);
		rig_free(rig);
	}
}

static void the_watchdog_discards_during_a_storm_and_then_restores(G_GNUC_UNUSED void **state)
{
	struct rig *rig =
		rig_new("{'pfc': {'watchdog': {'detect_ns': 200000, 'restore_ns': 100000}}}");
	time_ps last = START + 300 * PS_PER_US;

	for (time_ps time = START; time <= last; time += 50 * PS_PER_US)
		rig_pause(rig, 1, LOSSLESS, PAUSE_MAX_QUANTA, time);
	rig_burst(rig, 0, 1, LOSSLESS, 7, START + 1);
	rig_run(rig, START + 200 * PS_PER_US);
	assert_int_equal(rig->ports[1].drops, 0);
	rig_run(rig, START + 200 * PS_PER_US + 1);
	assert_int_equal(rig->ports[1].drops_watchdog, 7);
	rig_burst(rig, 0, 1, 0, 1, last);
	rig_burst(rig, 0, 1, LOSSLESS, 2, last + 100 * PS_PER_US - 1);
	rig_run(rig, END);
	assert_int_equal(rig->ports[1].drops_watchdog, 8);
	assert_int_equal(rig->ports[1].watchdog_storms, 1);
	assert_int_equal(rig_discard(rig, 1), 2);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_pauses_refreshes_and_resumes_on_time),
		cmocka_unit_test(headroom_just_under_and_just_over),
		cmocka_unit_test(no_headroom_and_no_buffer_leaves_nobody_paused),
		cmocka_unit_test(a_pause_stops_only_its_own_lossless_priority),
		cmocka_unit_test(a_new_pause_replaces_the_timer_and_zero_resumes),
		cmocka_unit_test(the_watchdog_discards_during_a_storm_and_then_restores),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
