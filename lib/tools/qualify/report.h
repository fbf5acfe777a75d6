/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a qualification found. */

#include "report/chart/chart.h"
#include "report/outcome.h"

enum test_verdict {
	TEST_PASS,
	TEST_FAIL,
	TEST_INCONCLUSIVE,
	TEST_SKIPPED, /* the fabric lacks the feature, and the profile does not require it */
};

const char *test_verdict_name(enum test_verdict verdict);

struct test_chart {
	const char *x_label, *y_label;
	struct rows *points; /* NULL if the test has no chart */
	enum chart_kind kind;
};

struct test_result {
	const char *name, *about, *method;
	enum test_verdict verdict;
	char *message;
	char *command;          /* that repeats it */
	struct rows *diagnosis; /* of a collective or a step that fell short; else empty */
	struct rows *figures;
	struct rows *limits;   /* each figure that has one, in its worst case */
	struct rows *counters; /* the switch's beside the tester's */
	struct rows *changes;  /* since the baseline */
	GPtrArray *remarks;    /* on the switch's own account of the test */
	struct test_chart chart;
	uint64_t unlost_frames; /* behind a passing claim of no loss; else 0 */
	double asked_loss_rate; /* or 0 */
};

struct qualify_report {
	/* A test that cannot be run ends the list with one error, and a failure or a stop. */
	struct outcome outcome;
	GArray *tests; /* of struct test_result */
	unsigned chosen_count;

	const char *suite;        /* NULL if the tests were named */
	char *started, *finished; /* in UTC, as ISO 8601 has it */
	char **locations;         /* of the ports */
	char *cc;
	int speed_gbps, vlan; /* the VLAN is negative if there is none */
	uint32_t frame_bytes, repetitions;
	bool routed, rx_reordering;
	int64_t seed;
	json_t *testbed, *profile; /* as the user wrote them; the testbed may be NULL */
	json_t *device;            /* its identity and configuration; or NULL */
	json_t *baseline;          /* its file and its date; or NULL */
};

/* With no tests, and nothing yet of the tester. */
struct qualify_report *qualify_report_new(void);
void qualify_report_free(struct qualify_report *report);
typedef struct qualify_report qualify_report_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qualify_report_t, qualify_report_free)

static inline const struct test_result *qualify_test_at(const struct qualify_report *report,
                                                        guint index)
{
	return &g_array_index(report->tests, struct test_result, index);
}

unsigned qualify_count(const struct qualify_report *report, enum test_verdict verdict);

/* Why the tests stopped early, or NULL. */
const char *qualify_error(const struct qualify_report *report);

/* These return new strings: "8 ports at 400 Gb/s, ..." and "Tests: 9 pass, ...". */
char *qualify_describe_tester(const struct qualify_report *report);
char *qualify_describe_outcome(const struct qualify_report *report);
