/* SPDX-License-Identifier: BSD-3-Clause */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "tools/qualify/tests/marking.h"

#define FRAMES 1000000
#define DEPTH_BYTES 1024000

/* Frames at every depth up to DEPTH_BYTES, marked as RED would. */
static struct marking_counts draw(double kmin, double kmax, double pmax)
{
	struct marking_counts counts = {.bin_bytes = (double)DEPTH_BYTES / MARKING_BINS};
	struct random random = random_stream(1, 0);

	for (int i = 0; i < FRAMES; i++) {
		double depth = (double)DEPTH_BYTES * i / FRAMES;

		marking_count(&counts, depth,
		              depth >= kmax ||
		                      random_unit(&random) * (kmax - kmin) < pmax * (depth - kmin));
	}
	return counts;
}

static void assert_near(double value, double expected, double share)
{
	assert_float_equal(value, expected, share * expected);
}

static void finds_a_ramp(void **state)
{
	static const double pmaxes[] = {0.05, 0.2, 1};

	(void)state;
	for (int i = 0; i < 3; i++) {
		struct marking_counts counts = draw(200e3, 800e3, pmaxes[i]);
		struct marking_curve curve;

		assert_true(marking_fit(&counts, &curve));
		assert_true(curve.saturated);
		assert_near(curve.kmin_bytes, 200e3, 0.04);
		assert_near(curve.kmax_bytes, 800e3, 0.01);
		assert_near(curve.pmax, pmaxes[i], 0.05);
	}
}

static void finds_a_step(void **state)
{
	struct marking_counts counts = draw(300e3, 300e3, 1);
	struct marking_curve curve;

	(void)state;
	assert_true(marking_fit(&counts, &curve));
	assert_near(curve.kmin_bytes, 300e3, 0.01);
	assert_near(curve.kmax_bytes, 300e3, 0.01);
}

static void is_not_moved_by_stray_frames(void **state)
{
	struct marking_counts counts = draw(400e3, 800e3, 0.2);
	struct marking_curve curve;

	(void)state;
	marking_count(&counts, 5e3, true);
	marking_count(&counts, 1000e3, false);
	assert_true(marking_fit(&counts, &curve));
	assert_near(curve.kmin_bytes, 400e3, 0.03);
	assert_near(curve.kmax_bytes, 800e3, 0.01);
}

static void knows_what_it_has_not_seen(void **state)
{
	struct marking_counts unmarked = draw(2e6, 3e6, 0.2), foot = draw(200e3, 3e6, 0.2);
	struct marking_curve curve;

	(void)state;
	assert_false(marking_fit(&unmarked, &curve));
	assert_true(marking_fit(&foot, &curve));
	assert_false(curve.saturated);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_a_ramp),
		cmocka_unit_test(finds_a_step),
		cmocka_unit_test(is_not_moved_by_stray_frames),
		cmocka_unit_test(knows_what_it_has_not_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
