/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a qualification test is given, and how it reports its figures and its verdict. */

#include "tools/qualify/options.h"
#include "tools/qualify/tally.h"
#include "tools/qualify/tester.h"

/* The statistics of one quantity in one case, over the repetitions so far. */
struct figure {
	char *case_name;
	const char *name;
	unsigned count;
	double mean, min, max;
	double squares; /* of the differences from the mean */

	bool is_key; /* it is on the report's first page */
	bool is_judged_by_mean;
	double at_least, at_most; /* infinite if there is no such limit */
};

/* One test, over all its repetitions. */
struct test_run {
	const struct tester *tester;
	uint64_t seed; /* of this repetition */
	GPtrArray *figures;
	struct test_chart chart;
	char *success, *failure, *doubt, *untried, *absence;
	struct rows *diagnosis; /* of the failure, or NULL */
	uint64_t unlost_frames;
	struct tally on_tester, on_fabric;
	GError *error;       /* the test could not be run, so neither can the rest */
	bool survives_error; /* what it had measured by then is reported */
};

struct qualify_test {
	const char *name;
	const char *about;
	const char *method; /* for the report, in whole sentences */
	enum suite suite;   /* the smallest that has it */
	uint32_t least_ports;
	bool runs_once;
	bool heeds_loss_rate;
	/* Its object in the profile, which is read into a struct of `settings_size`. */
	const struct json_field *fields;
	size_t settings_size;
	/* NULL, or a check of what the fields' ranges cannot say. */
	bool (*check)(const void *settings, const char *path, GError **error);
	/* Optionally, a key whose default follows from the tester and the other settings. */
	const char *fitted_key;
	double (*fit)(const struct tester *tester, const void *settings);
	/* One repetition. */
	void (*run)(struct test_run *run, const void *settings);
};

/* A setting whose key is its member's name. */
#define SETTING(settings, key, type, low, high)                                                 \
	{                                                                                       \
#key, FIELD_##type, offsetof(struct settings, key), .min = (low), .max = (high) \
	}

#define MAX_DURATION_US 60e6

extern const struct qualify_test throughput_test, latency_test, burst_test, lossless_test,
	isolation_test, ecn_test, incast_test, dcqcn_test, balance_test, collectives_test,
	watchdog_test, victim_test, headroom_test, failover_test, reordering_test, trimming_test,
	training_test, soak_test;

void test_run_init(struct test_run *run, const struct tester *tester);
void test_run_clear(struct test_run *run);

/* `name` ends with its unit, and outlives the run. */
struct figure *test_record(struct test_run *run, const char *case_name, const char *name,
                           double value);

/* These state a figure's limit for the report, and return the figure. The test judges it. */
struct figure *figure_at_least(struct figure *figure, double limit);
struct figure *figure_at_most(struct figure *figure, double limit);

/*
 * Holds the mean of all the repetitions to what the profile expects, unless that is 0. One
 * estimate is too noisy to be judged.
 */
void test_expect(struct test_run *run, struct figure *figure, double expected,
                 double tolerance_percent);

/*
 * The verdict is the first doubt of the tester if there is one, else the first failure, else the
 * first case that did not try the switch, else the last success: that one can quote the figures of
 * all the repetitions.
 */
void test_pass(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
void test_fail(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
void test_doubt_tester(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
void test_untried(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Whether a rate that fell short was measured over enough frames to blame the switch. If not, the
 * test is inconclusive, and asks the user to raise the profile's `setting`.
 */
bool test_had_frames(struct test_run *run, double frames, unsigned least, const char *setting);

/* For a rate that is taken from the frames in a fixed time, where one more or less must not count.
 */
#define LEAST_COUNTED_FRAMES 10

/* For a rate that is taken from the first arrival to the last. */
#define LEAST_TIMED_FRAMES 2

/* The fabric lacks the feature. That skips the test, or fails it if the feature is required. */
void test_find_absent(struct test_run *run, bool is_required, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* For a count in a message. */
static inline const char *plural_s(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static inline const char *was_or_were(uint64_t count)
{
	return count == 1 ? "was" : "were";
}

/* A test has one chart, of its last repetition. Starting it again empties it. */
void test_start_chart(struct test_run *run, const char *x_label, const char *y_label);
void test_plot(struct test_run *run, const char *series, double x, double y);
void test_start_bars(struct test_run *run, const char *x_label, const char *y_label);
void test_plot_bar(struct test_run *run, const char *label, double value);

/* Takes the chart and the diagnosis from the run. */
struct test_result test_run_result(struct test_run *run, const struct qualify_test *test);
