/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What a results file says of its run as a whole. Each fact is stored as JSON in the table `run`,
 * and kept here too, so that a run can still say that its disk is full.
 */

#include "report/outcome.h"

struct database;

/* Read the members, and change them by the calls below. */
struct facts {
	struct database *database;
	char *version; /* of the program that wrote them, or NULL */
	int64_t seed;  /* if there is a version */
	char *label;   /* what to call the run beside others: by default, its file */
	bool is_mix;
	struct outcome outcome;
};

/* Also sets the version. */
void facts_set_run(struct facts *facts, uint64_t seed, const char *clock);
void facts_set_label(struct facts *facts, const char *label);
void facts_set_mix(struct facts *facts, bool is_mix);

/* When the traffic began, on the clock of `queue_series`. */
void facts_set_origin(struct facts *facts, double origin_ns);

/* `errors` and `warnings` are arrays of strings, and are copied. NULL errors leave the old ones. */
void facts_set_status(struct facts *facts, enum outcome_status status, const GPtrArray *errors);
void facts_set_warnings(struct facts *facts, const GPtrArray *warnings);
void facts_set_verdict(struct facts *facts, struct tester_verdict verdict);

/* A status with one error. */
void facts_set_error(struct facts *facts, enum outcome_status status, const char *message);

/* The user's documents are only in the file. A getter gives a new reference, or NULL. */
void facts_set_config(struct facts *facts, const char *json);
void facts_set_testbed(struct facts *facts, const json_t *testbed);
json_t *facts_config(const struct facts *facts);
json_t *facts_testbed(const struct facts *facts);

/* Of a sweep's run: an object with the value of each --vary, in their order. */
void facts_set_point(struct facts *facts, const json_t *point);
json_t *facts_point(const struct facts *facts);

/* For the results file that holds them. */
void facts_init(struct facts *facts, struct database *database);
void facts_load(struct facts *facts);
void facts_clear(struct facts *facts);
