/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a qualification found, and its forms as text, JSON, JUnit XML and HTML. */

#include <stdio.h>

#include "report/outcome.h"

enum test_verdict {
	TEST_PASS,
	TEST_FAIL,
	TEST_INCONCLUSIVE,
};

struct test_chart {
	const char *x_label, *y_label;
	struct rows *points; /* NULL if the test has no chart */
};

struct test_result {
	const char *name, *about;
	enum test_verdict verdict;
	char *message;
	struct rows *diagnosis; /* of a collective that fell short; else empty */
	struct rows *figures;
	struct test_chart chart;
};

struct qualify_report {
	/* A test that cannot be run ends the list with one error, and a failure or a stop. */
	struct outcome outcome;
	GArray *tests; /* of struct test_result */

	char **locations; /* of the ports */
	char *cc;
	int speed_gbps, vlan; /* the VLAN is negative if there is none */
	uint32_t frame_bytes;
	bool routed;
	int64_t seed;
	json_t *testbed, *profile; /* as the user wrote them; the testbed may be NULL */
};

/* With no tests, and nothing yet of the tester. */
struct qualify_report *qualify_report_new(void);
void qualify_report_free(struct qualify_report *report);
typedef struct qualify_report qualify_report_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qualify_report_t, qualify_report_free)

unsigned qualify_count(const struct qualify_report *report, enum test_verdict verdict);

void qualify_print_test(const struct test_result *test, FILE *out);
void qualify_print_summary(const struct qualify_report *report, FILE *out);
void qualify_print_json(const struct qualify_report *report, FILE *out);
bool qualify_write_junit(const struct qualify_report *report, const char *path, bool overwrite,
                         GError **error);
bool qualify_write_html(const struct qualify_report *report, const char *path, bool overwrite,
                        GError **error);
