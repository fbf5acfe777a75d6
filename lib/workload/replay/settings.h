/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What to replay, and how. docs/reference/replay.rst describes the formats. */

#include "coll/job.h"

enum replay_format {
	REPLAY_CHAKRA,
	REPLAY_MSCCL,
	REPLAY_SIMAI,
	REPLAY_HTSIM,
	REPLAY_HPCC,
	REPLAY_FORMATS,
};

/* The others are traces, which become jobs. */
static inline bool replay_is_flow_list(enum replay_format format)
{
	return format == REPLAY_HTSIM || format == REPLAY_HPCC;
}

enum start_unit {
	START_IN_PS,
	START_IN_NS,
	START_IN_US,
};

/* Numbers that are 0, and a `groups` that is NULL, were not given. */
struct replay {
	const char *path;
	enum replay_format format;
	bool has_format, has_tflops, has_start_unit;
	uint32_t ranks;
	uint64_t buffer_bytes;  /* MSCCL */
	const char *groups;     /* Chakra */
	uint32_t element_bytes; /* Chakra */
	double tflops;          /* here, 0 leaves compute out */
	double compute_scale;
	enum start_unit start_unit; /* htsim */
};

/* Of compute that the source gives as this many picoseconds. What is too long stays too long. */
static inline time_ps replay_duration(const struct replay *replay, double recorded)
{
	return replay->tflops > 0 ? (time_ps)MIN(recorded * replay->compute_scale + 0.5,
	                                         2.0 * JOB_MAX_DURATION)
	                          : 0;
}
