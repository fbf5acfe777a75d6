/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/bench.h"

#include <inttypes.h>

#include "base/units.h"
#include "otg/proto/bounds.h"

#define DEFAULT_STEP_BYTES (1 << 20) /* as in nccl-tests */

const struct flag bench_flags[] = {
	{.heading = "Collective"},
	{"algorithm", FLAG_AT(struct bench_options, algorithm), &flag_algorithm,
         "The collective, by its name in nccl-tests (with or without _perf) or in OTG",
         .is_operand = true, .is_required = true, .find_choices = bench_algorithms},
	{"minbytes", FLAG_AT(struct bench_options, min_bytes), &flag_size, "The first data size",
         'b', .initial = "128M", .min = 1, .max = OTG_MAX_DATA_BYTES},
	{"maxbytes", FLAG_AT(struct bench_options, max_bytes), &flag_size, "The last data size",
         'e', .automatic = "the first size", .min = 1, .max = OTG_MAX_DATA_BYTES},
	{"stepfactor", FLAG_AT(struct bench_options, factor), &flag_number,
         "The ratio of each size to the one before; with 1, the sizes grow by -i", 'f',
         .initial = "2", .min = 1, .max = INT32_MAX,
         .given = FLAG_AT(struct bench_options, has_factor)},
	{"stepbytes", FLAG_AT(struct bench_options, step_bytes), &flag_size,
         "What each size adds to the one before, in place of -f", 'i',
         .automatic = "1M with -f 1, and otherwise not to add", .min = 1,
         .max = OTG_MAX_DATA_BYTES},
	{"iters", FLAG_AT(struct bench_options, iterations), &flag_number,
         "How many iterations run at each size", 'n', .initial = "1", .min = 1, .max = INT32_MAX},
	{"ranks", FLAG_AT(struct bench_options, ranks), &flag_number,
         "How many ranks take part, each with an emulated NIC of its own", .initial = "8", .min = 1,
         .max = OTG_MAX_RANKS, .given = FLAG_AT(struct bench_options, has_ranks)},
	{"ngpus", FLAG_AT(struct bench_options, gpus), &flag_number,
         "nccl-tests' way to give the number of ranks. With --ranks, which stands for the "
         "processes of mpirun, it is 1",
         'g', .automatic = "what --ranks says", .min = 1, .max = OTG_MAX_RANKS},
	{FLAG_GROUP(struct bench_options, endpoints, endpoint_flags)},
	{0},
};

struct bench_options bench_options_default(const char *algorithm)
{
	struct bench_options options = {.algorithm = algorithm};

	flags_set_defaults(bench_flags, &options);
	return options;
}

static uint64_t last_size(const struct bench_options *options)
{
	return options->max_bytes ?: options->min_bytes;
}

static json_t *multiplied_sizes(const struct bench_options *options)
{
	return json_pack("{s:s, s:{s:o, s:i, s:o}}", "choice", "multiplier", "multiplier", "start",
	                 json_sprintf("%" PRIu64, options->min_bytes), "multiplier",
	                 (int)options->factor, "end", json_sprintf("%" PRIu64, last_size(options)));
}

static json_t *stepped_sizes(const struct bench_options *options, GError **error)
{
	uint64_t step = options->step_bytes ?: DEFAULT_STEP_BYTES;
	uint64_t count = (last_size(options) - options->min_bytes) / step + 1;

	if (count > OTG_MAX_SIZES) {
		input_error(error, "-i: steps of %s make %" PRIu64 " sizes, and the limit is %d",
		            size_text(step).text, count, OTG_MAX_SIZES);
		return NULL;
	}

	json_t *sizes = json_array();

	for (uint64_t i = 0; i < count; i++)
		json_array_append_new(sizes,
		                      json_sprintf("%" PRIu64, options->min_bytes + i * step));
	return json_pack("{s:s, s:{s:o}}", "choice", "list", "list", "size_bytes", sizes);
}

/* It takes `sizes`. */
static json_t *build_workload(const struct bench_options *options, json_t *sizes)
{
	json_t *algorithm = json_pack("{s:{s:s, s:s}}", "algorithm_type", "choice", "system",
	                              "system", algorithm_otg_name(options->algorithm));

	return json_pack("{s:s, s:{s:o, s:o, s:o, s:o, s:i}}", "choice", "single_collective",
	                 "single_collective", "collective_algorithm", algorithm, "datasizes", sizes,
	                 "transport", endpoints_transport(&options->endpoints), "iterations",
	                 json_sprintf("%u", options->iterations), "iteration_append_delay", 0);
}

static bool check_sizes(const struct bench_options *options, GError **error)
{
	if (last_size(options) < options->min_bytes)
		return input_error(error, "-e: %s is less than the first size, %s (-b)",
		                   size_text(options->max_bytes).text,
		                   size_text(options->min_bytes).text);
	if (options->step_bytes && options->has_factor && options->factor > 1)
		return input_error(error,
		                   "-i: the sizes grow by -i or by -f; leave one of them out");
	return true;
}

/* In nccl-tests, -g counts the GPUs of one process, and mpirun gives the number of processes. */
static bool check_gpus(const struct bench_options *options, GError **error)
{
	if (options->gpus == 1 && !options->has_ranks)
		return input_error(error,
		                   "-g 1: add --ranks N, where N is the number of processes that "
		                   "mpirun would start");
	if (options->gpus > 1 && options->has_ranks && options->gpus != options->ranks)
		return input_error(error,
		                   "-g %u: each rank of bench is a host with one GPU; leave -g "
		                   "out, and give --ranks the number of GPUs in all",
		                   options->gpus);
	return true;
}

json_t *bench_config(const struct bench_options *options, uint32_t max_frame, GError **error)
{
	if (!check_sizes(options, error) || !check_gpus(options, error))
		return NULL;

	bool adds = options->step_bytes || options->factor == 1;
	json_t *sizes = adds ? stepped_sizes(options, error) : multiplied_sizes(options);
	uint32_t ranks = options->gpus > 1 ? options->gpus : options->ranks;

	return sizes ? endpoints_config(&options->endpoints, ranks, max_frame,
	                                build_workload(options, sizes), error)
	             : NULL;
}

static json_t *make_config(const void *options, uint32_t max_frame, GError **error)
{
	return bench_config(options, max_frame, error);
}

struct config_source bench_source(const struct bench_options *options)
{
	return (struct config_source){.make = make_config,
	                              .options = options,
	                              .flags = bench_flags,
	                              .options_size = sizeof(*options)};
}
