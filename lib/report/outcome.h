/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* How a command ended: what every object that --json prints begins with. */

#include "report/rows.h"

/* Of results files, and of those objects. */
#define RESULTS_FORMAT 1

/*
 * Fifteen digits hold any time to the picosecond, and print no rounding noise. In ASCII, no name
 * can drive a terminal.
 */
#define OUTPUT_JSON_FLAGS (JSON_REAL_PRECISION(15) | JSON_ENSURE_ASCII)

enum outcome_status {
	OUTCOME_FAILURE,
	OUTCOME_SUCCESS,
	OUTCOME_MANUAL,       /* stopped by the user */
	OUTCOME_INVALID,      /* the input was refused */
	OUTCOME_INCONCLUSIVE, /* of a qualification */
	OUTCOME_STATUS_COUNT,
};

const char *outcome_status_name(enum outcome_status status);

enum verdict_scope {
	VERDICT_NONE,   /* nothing has been measured */
	VERDICT_SWITCH, /* `rocemu switch` has only `tester_drops` */
	VERDICT_RUN,
};

/* Whether the tester, and not the network, shaped the figures. */
struct tester_verdict {
	enum verdict_scope scope;
	bool generator_limited;
	uint64_t tester_drops, records_lost;
	bool tells_of_skipping; /* a file of an earlier release lacks the next two */
	bool fast_forward;
	uint64_t frames_skipped; /* which are in the counters, and were never simulated */
};

#define VERDICT_CELLS 5

/* The members that its scope has, in `cells`. */
struct row verdict_row(const struct tester_verdict *verdict, struct cell cells[VERDICT_CELLS]);

struct outcome {
	enum outcome_status status;
	const char *clock; /* "virtual", "wall", "predicted" or NULL; a literal, or interned */
	GPtrArray *warnings, *errors; /* of strings */
	struct tester_verdict verdict;
};

/* A failure with no messages. */
void outcome_init(struct outcome *outcome);
void outcome_clear(struct outcome *outcome);

/* Append copies of `from`, which may be NULL, to an outcome's warnings or errors. */
void messages_append(GPtrArray *messages, const GPtrArray *from);

/* For output: format, status, clock, warnings, errors and verdict. */
json_t *outcome_to_json(const struct outcome *outcome);
