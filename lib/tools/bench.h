/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The OTG config of one collective, from flags in the manner of nccl-tests. */

#include "tools/endpoints.h"
#include "tools/nccl_tests.h"
#include "tools/run_request.h"

struct bench_options {
	const char *algorithm; /* an OTG name, or one of nccl-tests' */
	const char *shares;    /* NULL: not given */
	uint64_t min_bytes;
	uint64_t max_bytes;  /* 0: as min_bytes */
	uint64_t step_bytes; /* 0: not given */
	uint32_t factor, iterations, ranks;
	uint32_t gpus; /* 0: not given */
	bool has_factor, has_ranks;
	struct endpoint_options endpoints;
};

extern const struct flag bench_flags[];

/* The flags' defaults, for this algorithm. */
struct bench_options bench_options_default(const char *algorithm);

/* `max_frame` is the longest frame, without its FCS, that the devices carry. */
json_t *bench_config(const struct bench_options *options, const struct testbed *testbed,
                     uint32_t max_frame, GError **error);

struct config_source bench_source(const struct bench_options *options);
