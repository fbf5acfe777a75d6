/* SPDX-License-Identifier: BSD-3-Clause */
/* The path pickers and the states of entropy values (MRC 1.0, 9.3), alone and then in a QP. */

#include "mrc_defaults.h"
#include "mrc_script.h"
#include "roce/mrc/paths.h"

#define FIRST_PORT 50000

static struct mrc_settings settings;
static struct paths paths;
static unsigned picks[MRC_MAX_EVS];

static void start_denying(enum path_picker picker, uint32_t evs, unsigned denied)
{
	settings = (struct mrc_settings)MRC_DEFAULT_SETTINGS;
	settings.paths = picker;
	settings.evs = evs;
	if (denied != NO_EV)
		settings.denied[denied] = true;
	paths = (struct paths){0};
	paths_init(&paths, &settings, FIRST_PORT, 1, NULL);
}

static void start(enum path_picker picker, uint32_t evs)
{
	start_denying(picker, evs, NO_EV);
}

static void pick(unsigned count)
{
	memset(picks, 0, sizeof(picks));
	while (count--) {
		unsigned ev = paths_pick(&paths);

		assert_true(ev < settings.evs);
		picks[ev]++;
	}
}

static void each_ev_comes_once_in_a_round(void **state G_GNUC_UNUSED)
{
	for (uint32_t evs = 1; evs <= MRC_MAX_EVS; evs *= 2) {
		start(evs & 0x55 ? PATHS_BITMAP : PATHS_OBLIVIOUS, evs);
		for (int round = 0; round < 3; round++) {
			pick(evs);
			for (unsigned ev = 0; ev < evs; ev++)
				assert_int_equal(picks[ev], 1);
		}
	}
}

static void rounds_differ_in_their_order(void **state G_GNUC_UNUSED)
{
	uint64_t firsts = 0;

	start(PATHS_OBLIVIOUS, 64);
	for (int round = 0; round < 32; round++) {
		firsts |= UINT64_C(1) << paths_pick(&paths);
		pick(63);
	}
	assert_true(__builtin_popcountll(firsts) > 16);
}

static void bitmap_skips_once_for_a_mark_and_four_times_for_a_trim(void **state G_GNUC_UNUSED)
{
	/* Marks, trims, and the rounds that the EV then misses. */
	static const unsigned cases[][3] = {{1, 0, 1}, {0, 1, 4}, {2, 1, 6}, {1, 5, 15}};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		start(PATHS_BITMAP, 64);
		for (unsigned k = 0; k < cases[i][0] + cases[i][1]; k++)
			paths_hear(&paths, 5, k < cases[i][0] ? PATH_MARKED : PATH_TRIMMED, 0);
		pick(63 * cases[i][2]);
		assert_int_equal(picks[5], 0);
		pick(65);
		assert_true(picks[5] >= 1);
	}
}

static void oblivious_takes_no_notice_of_congestion(void **state G_GNUC_UNUSED)
{
	start(PATHS_OBLIVIOUS, 8);
	paths_hear(&paths, 5, PATH_MARKED, 0);
	paths_hear(&paths, 5, PATH_TRIMMED, 0);
	pick(8);
	assert_int_equal(picks[5], 1);
}

static void reps_reuses_the_last_eight_clear_evs_oldest_first(void **state G_GNUC_UNUSED)
{
	start(PATHS_REPS, 256);
	for (unsigned ev = 0; ev < 300; ev++)
		paths_hear(&paths, ev % 256, PATH_CLEAR, 0);
	paths_hear(&paths, 99, PATH_MARKED, 0);
	paths_hear(&paths, 40, PATH_LOST, 0);
	for (unsigned ev = 36; ev < 44; ev += 1 + (ev == 39))
		assert_int_equal(paths_pick(&paths), ev);
	pick(10000);
	for (unsigned ev = 0; ev < 256; ev++)
		assert_int_equal(picks[ev] > 0, ev != 40);
}

static void single_moves_only_when_its_path_is_lost(void **state G_GNUC_UNUSED)
{
	start(PATHS_SINGLE, 4);
	paths_hear(&paths, 0, PATH_TRIMMED, 0);
	pick(10);
	assert_int_equal(picks[0], 10);
	paths_hear(&paths, 0, PATH_LOST, 0);

	unsigned next = paths_pick_again(&paths, 0, true);

	assert_int_not_equal(next, 0);
	paths_take_back(&paths, 0);
	pick(10);
	assert_int_equal(picks[next], 10);
}

static void no_picker_takes_a_bad_ev_while_it_has_a_good_one(void **state G_GNUC_UNUSED)
{
	for (enum path_picker picker = 0; picker <= PATHS_SINGLE; picker++) {
		start_denying(picker, 16, 0);
		for (unsigned ev = 0; ev < 16; ev++) {
			paths_hear(&paths, ev, PATH_CLEAR, 0);
			if (ev != 9)
				assert_int_equal(paths_hear(&paths, ev, PATH_LOST, 0), ev != 0);
		}
		paths_take_back(&paths, 0);
		pick(200);
		assert_int_equal(picks[9], 200);
		assert_int_equal(paths_pick_again(&paths, 3, true), 9);
		assert_int_equal(paths_pick_again(&paths, 9, false), 9);

		/* With none left, any but a denied one has to do. */
		paths_hear(&paths, 9, PATH_LOST, 0);
		pick(200);
		assert_int_equal(picks[0], 0);
	}
}

static void a_retransmission_avoids_its_last_ev(void **state G_GNUC_UNUSED)
{
	for (enum path_picker picker = 0; picker < PATHS_SINGLE; picker++) {
		start(picker, 2);
		for (unsigned i = 0; i < 100; i++) {
			paths_hear(&paths, 1, PATH_CLEAR, 0);
			assert_int_equal(paths_pick_again(&paths, 1, i % 3), 0);
		}
	}
}

static void an_echo_names_its_ev_in_either_order(void **state G_GNUC_UNUSED)
{
	start(PATHS_BITMAP, 256);
	paths = (struct paths){0};
	paths_init(&paths, &settings, 65500, 1, NULL);
	for (unsigned ev = 0; ev < 256; ev++) {
		struct entropy entropy = paths_entropy(&paths, ev);
		uint32_t port = entropy.source_port, label = entropy.flow_label;

		assert_int_equal(port, ev < 36 ? 65500 + ev : 49152 + ev - 36);
		assert_int_equal(paths_find(&paths, port), ev);
		assert_int_equal(paths_find(&paths, port << 16), ev);
		assert_int_equal(paths_find(&paths, port << 16 | label), ev);
		assert_int_equal(paths_find(&paths, label << 16 | port), ev);
	}
	assert_int_equal(paths_find(&paths, 0), NO_EV);
	assert_int_equal(paths_find(&paths, 65499U << 16), NO_EV);
}

static unsigned sent_on(uint16_t port, bool probes)
{
	unsigned count = 0;

	for (guint i = 0; i < rig.sent[REQUESTER]->len; i++) {
		const struct mrc_head *head =
			&g_array_index(rig.sent[REQUESTER], struct fields, i).head;

		count += head->entropy.source_port == port && (head->opcode == MRC_PROBE) == probes;
	}
	return count;
}

/* 9.3.1. Of the next two rounds of 8 EVs, how many frames take the one that a reply named. */
static void replies_set_the_state_of_the_ev_that_they_echo(void **state G_GNUC_UNUSED)
{
	static const struct {
		uint8_t advice, nack_reason;
		unsigned frames;
	} cases[] = {{0, 0, 2}, {1, 0, 1}, {2, 0, 0}, {0, 0x01, 0}, {0, 0x02, 2}, {0, 0x0a, 2}};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		rig_renew();
		rig.mrc.evs = 8;
		rig_plug();
		send_frames(8);

		struct fields frame = last_sent(0);
		struct fields reply = cases[i].nack_reason ? nack_of(frame, cases[i].nack_reason)
		                                           : sack_of(frame, 1, 0);

		reply.sack.advice = cases[i].advice;
		acknowledge(7);
		answer(reply);
		rig_forget(REQUESTER);
		send_frames(14 + cases[i].frames);
		assert_int_equal(sent_on(frame.head.entropy.source_port, false), cases[i].frames);
	}
}

static bool path_is_dead;

static bool cross_unless_dead(int from, struct frame *frame G_GNUC_UNUSED,
                              const struct fields *fields)
{
	return !path_is_dead || from == RESPONDER ||
	       fields->head.entropy.source_port != FIRST_PORT + 3;
}

static void a_dead_path_is_left_probed_and_taken_back(void **state G_GNUC_UNUSED)
{
	for (enum path_picker picker = 0; picker < PATHS_SINGLE; picker++) {
		rig_renew();
		rig.mrc.paths = picker;
		rig.mrc.evs = 8;
		rig.mrc.probe_interval = 10 * US;
		rig.fate = cross_unless_dead;
		path_is_dead = true;
		rig_plug();
		rig_post(VERB_WRITE, 1 << 30, 1 << 20);
		rig_wait(20 * US);
		rig_forget(REQUESTER);
		rig_wait(80 * US);
		assert_int_equal(sent_on(FIRST_PORT + 3, false), 0);
		assert_in_range(sent_on(FIRST_PORT + 3, true), 1, 8);
		path_is_dead = false;
		rig_wait(200 * US);
		assert_true(sent_on(FIRST_PORT + 3, false) > 100);
		assert_int_equal(rig_source().timeouts, 0);
		assert_int_equal(rig_source().paths_left, 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_ev_comes_once_in_a_round),
		cmocka_unit_test(rounds_differ_in_their_order),
		cmocka_unit_test(bitmap_skips_once_for_a_mark_and_four_times_for_a_trim),
		cmocka_unit_test(oblivious_takes_no_notice_of_congestion),
		cmocka_unit_test(reps_reuses_the_last_eight_clear_evs_oldest_first),
		cmocka_unit_test(single_moves_only_when_its_path_is_lost),
		cmocka_unit_test(no_picker_takes_a_bad_ev_while_it_has_a_good_one),
		cmocka_unit_test(a_retransmission_avoids_its_last_ev),
		cmocka_unit_test(an_echo_names_its_ev_in_either_order),
		RIG_TEST(replies_set_the_state_of_the_ev_that_they_echo),
		RIG_TEST(a_dead_path_is_left_probed_and_taken_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
