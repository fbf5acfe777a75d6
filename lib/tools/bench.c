/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/bench.h"

#include <inttypes.h>

#include "base/units.h"
#include "otg/plan/weights.h"
#include "otg/proto/bounds.h"

#define DEFAULT_STEP_BYTES (1 << 20) /* as in nccl-tests */

static bool parse_weights(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	g_autoptr(GArray) weights = weights_parse(text);

	*(const char **)member = text;
	return weights;
}

static const struct flag_kind flag_weights = {"A:B", sizeof(char *), parse_weights,
                                              .allowed = WEIGHTS_ALLOWED};

const struct flag bench_flags[] = {
	{.heading = "Collective"},
	{"algorithm", FLAG_AT(struct bench_options, algorithm), &flag_algorithm,
         "Run this collective, named as in nccl-tests (with or without _perf) or as in OTG",
         .is_operand = true, .is_required = true, .find_choices = bench_algorithms},
	{"minbytes", FLAG_AT(struct bench_options, min_bytes), &flag_size,
         "Start with this data size", 'b', .initial = "128M", .min = 1, .max = OTG_MAX_DATA_BYTES},
	{"maxbytes", FLAG_AT(struct bench_options, max_bytes), &flag_size,
         "End with this data size", 'e', .automatic = "the same as -b, so that one size runs",
         .min = 1, .max = OTG_MAX_DATA_BYTES},
	{"stepfactor", FLAG_AT(struct bench_options, factor), &flag_number,
         "Multiply the data size by this factor to get the next size. With a factor of 1, the "
         "sizes grow by -i instead",
         'f', .initial = "2", .min = 1, .max = INT32_MAX,
         .given = FLAG_AT(struct bench_options, has_factor)},
	{"stepbytes", FLAG_AT(struct bench_options, step_bytes), &flag_size,
         "Add this many bytes to the data size to get the next size, instead of multiplying by -f",
         'i', .automatic = "1M with -f 1, and otherwise to multiply by -f", .min = 1,
         .max = OTG_MAX_DATA_BYTES},
	{"iters", FLAG_AT(struct bench_options, iterations), &flag_number,
         "Run the collective this many times at each data size", 'n', .initial = "1", .min = 1,
         .max = INT32_MAX},
	{"ranks", FLAG_AT(struct bench_options, ranks), &flag_number,
         "Run the collective on this many ranks. A rank stands for one GPU, and has its own "
         "emulated NIC",
         .initial = "8", .min = 1, .max = OTG_MAX_RANKS,
         .given = FLAG_AT(struct bench_options, has_ranks)},
	{"ngpus", FLAG_AT(struct bench_options, gpus), &flag_number,
         "Give the number of ranks as nccl-tests does. If --ranks is larger, -g is the number of "
         "ranks in each host",
         'g', .automatic = "the value of --ranks", .min = 1, .max = OTG_MAX_RANKS},
	{"shares", FLAG_AT(struct bench_options, shares), &flag_weights,
         "Divide each buffer of an all-to-all unevenly. Give a weight for rank 0, rank 1 and so "
         "on; the last weight applies to all the remaining ranks",
         .automatic = DEFAULT_WEIGHTS " in alltoallv, and otherwise equal shares"},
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
		input_error(error,
		            "-i: steps of %s make %" PRIu64
		            " sizes, and the limit is %d; raise -i, or bring -b and -e closer",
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
static json_t *build_workload(const struct bench_options *options, json_t *type, json_t *sizes)
{
	json_t *algorithm = json_pack("{s:O}", "algorithm_type", type);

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
static bool apply_gpus(struct bench_options *options, GError **error)
{
	struct endpoint_options *endpoints = &options->endpoints;
	uint32_t gpus = options->gpus;

	if (gpus == 1 && !options->has_ranks && !endpoints->config)
		return input_error(error,
		                   "-g 1: add --ranks N, where N is the number of processes that "
		                   "mpirun would start");
	if (gpus > 1 && !options->has_ranks) {
		options->ranks = gpus;
		options->has_ranks = true;
	}
	if (gpus <= 1 || gpus == options->ranks)
		return true;
	if (options->ranks % gpus)
		return input_error(
			error,
			"-g %u: %u ranks do not fill hosts of %u; give --ranks the number "
			"of GPUs in all",
			gpus, options->ranks, gpus);
	if (endpoints->config || (endpoints->has_xpus_per_host && endpoints->xpus_per_host != gpus))
		return input_error(error, "-g %u: %s gives the size of a host too; leave -g out",
		                   gpus, endpoints->config ? "--config" : "--xpus-per-host");
	endpoints->xpus_per_host = gpus;
	return true;
}

static bool check_shares(const struct bench_options *options, uint32_t ranks, GError **error)
{
	g_autoptr(GArray) weights = options->shares ? weights_parse(options->shares) : NULL;

	return !weights || !ranks || weights->len <= ranks ||
	       input_error(error,
	                   "--shares: there are %u weights, for only %u ranks; give at most one "
	                   "weight for each rank",
	                   weights->len, ranks);
}

json_t *bench_config(const struct bench_options *options, const struct testbed *testbed,
                     uint32_t max_frame, GError **error)
{
	struct bench_options settled = *options;
	const struct endpoint_options *endpoints = &settled.endpoints;

	if (!check_sizes(options, error) || !apply_gpus(&settled, error))
		return NULL;

	uint32_t ranks = endpoints->config && !settled.has_ranks ? 0 : settled.ranks;
	g_autoptr(json_t) type = algorithm_type_new(
		options->algorithm, endpoints->config || endpoints->xpus_per_host > 1,
		options->shares, error);

	if (!type || !check_shares(options, ranks, error))
		return NULL;

	bool adds = options->step_bytes || options->factor == 1;
	json_t *sizes = adds ? stepped_sizes(options, error) : multiplied_sizes(options);

	return sizes ? endpoints_config(endpoints, testbed, ranks, max_frame,
	                                build_workload(options, type, sizes), error)
	             : NULL;
}

static json_t *make_config(const void *options, const struct testbed *testbed, uint32_t max_frame,
                           GError **error)
{
	return bench_config(options, testbed, max_frame, error);
}

struct config_source bench_source(const struct bench_options *options)
{
	return (struct config_source){.make = make_config,
	                              .options = options,
	                              .flags = bench_flags,
	                              .options_size = sizeof(*options)};
}
