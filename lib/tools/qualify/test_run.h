/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a qualification test is given, and how it reports its figures and its verdict. */

#include "session/session.h"
#include "tools/bench.h"
#include "tools/qualify/report.h"

/* The profile's settings for all tests. */
struct common_settings {
	uint32_t repetitions;
	uint32_t lossless_dscp, lossy_dscp;
	double settle_us;
};

/* The tester, which all tests share. The switch is whatever lies between its ports. */
struct tester {
	const struct testbed *testbed;
	struct engine *engine;
	struct common_settings settings;
	struct bench_options bench;
	char **locations; /* of each port */
	uint32_t port_count;
	uint32_t frame_bytes; /* as long as a full RoCE frame, with its FCS */
	double line_rate_bps;
	const char *cc;
	bool (*is_interrupted)(void);
	GPtrArray *warnings; /* of all the sessions, each once */
};

/* The statistics of one quantity in one case, over the repetitions so far. */
struct figure {
	char *case_name;
	const char *name;
	unsigned count;
	double mean, min, max;
	double squares; /* of the differences from the mean */
};

/* One test, over all its repetitions. */
struct test_run {
	const struct tester *tester;
	uint64_t seed; /* of this repetition */
	GPtrArray *figures;
	struct test_chart chart;
	char *success, *failure, *doubt, *untried;
	struct rows *diagnosis; /* of the failure, or NULL */
	GError *error;          /* the test could not be run, so neither can the rest */
};

struct qualify_test {
	const char *name;
	const char *about;
	uint32_t least_ports;
	/* Its object in the profile, which is read into a struct of `settings_size`. */
	const struct json_field *fields;
	size_t settings_size;
	/* NULL, or a check of what the fields' ranges cannot say. */
	bool (*check)(const void *settings, const char *path, GError **error);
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
	isolation_test, ecn_test, incast_test, dcqcn_test, balance_test, collectives_test;

void test_run_init(struct test_run *run, const struct tester *tester);
void test_run_clear(struct test_run *run);

/* `name` ends with its unit, and outlives the run. */
const struct figure *test_record(struct test_run *run, const char *case_name, const char *name,
                                 double value);

/*
 * The verdict is the first doubt of the tester if there is one, else the first failure, else the
 * first case that did not try the switch, else the last success: that one can quote the figures of
 * all the repetitions.
 */
void test_pass(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
void test_fail(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
void test_doubt_tester(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
void test_untried(struct test_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A test has one chart, of its last repetition. Starting it again empties it. */
void test_start_chart(struct test_run *run, const char *x_label, const char *y_label);
void test_plot(struct test_run *run, const char *series, double x, double y);

/* Takes the chart and the diagnosis from the run. */
struct test_result test_run_result(struct test_run *run, const struct qualify_test *test);

static inline unsigned tester_priority(const struct tester *tester, uint32_t dscp)
{
	return tester->testbed->dscp_to_priority[dscp];
}

/* How long one frame holds the line. */
static inline double tester_frame_us(const struct tester *tester, uint32_t frame_bytes)
{
	return 8e6 * (frame_bytes + PREAMBLE_GAP_BYTES) / tester->line_rate_bps;
}

/* Senders in an incast: 2, 4, 8 and so on, and last all ports but one. Then 0. */
static inline uint32_t tester_next_fan_in(const struct tester *tester, uint32_t senders)
{
	return senders == tester->port_count - 1 ? 0 : MIN(2 * senders, tester->port_count - 1);
}

/* 1 if all the shares are equal, down to 1 / count if one has everything. */
double jain_index(const double *shares, uint32_t count);
