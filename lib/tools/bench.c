/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/bench.h"

#include <inttypes.h>

#include "base/units.h"
#include "coll/algorithm.h"
#include "otg/proto/bounds.h"
#include "otg/proto/config.pb-c.h"

const struct flag bench_flags[] = {
	{.heading = "Collective"},
	{"algorithm", FLAG_AT(struct bench_options, algorithm), &flag_word,
         "The collective, by its name in nccl-tests or in OTG", .placeholder = "ALGORITHM",
         .is_operand = true, .is_required = true, .find_choices = bench_algorithms},
	{"minbytes", FLAG_AT(struct bench_options, min_bytes), &flag_size, "The first data size",
         'b', .initial = "128M", .min = 1, .max = OTG_MAX_DATA_BYTES},
	{"maxbytes", FLAG_AT(struct bench_options, max_bytes), &flag_size, "The last data size",
         'e', .automatic = "the first size", .min = 1, .max = OTG_MAX_DATA_BYTES},
	{"stepfactor", FLAG_AT(struct bench_options, factor), &flag_number,
         "The ratio of each size to the one before", 'f', .initial = "2", .min = 2,
         .max = INT32_MAX},
	{"iters", FLAG_AT(struct bench_options, iterations), &flag_number,
         "How many iterations run at each size", 'n', .initial = "1", .min = 1, .max = INT32_MAX},
	{"ranks", FLAG_AT(struct bench_options, ranks), &flag_number,
         "How many ranks take part, each with an emulated NIC of its own", .initial = "8", .min = 1,
         .max = OTG_MAX_RANKS},
	{FLAG_GROUP(struct bench_options, endpoints, endpoint_flags)},
	{0},
};

static const struct {
	const char *name;
	enum algorithm_id id;
} nccl_names[] = {
	{"all_reduce", ALL_REDUCE_UNIDIRECTIONAL_RING},
	{"alltoall", ALL_TO_ALL_PARALLEL},
	{"all_gather", ALL_GATHER_RING},
	{"reduce_scatter", REDUCE_SCATTER_RING},
	{"broadcast", BROADCAST_PARALLEL},
	{"gather", GATHER_PARALLEL},
};

char **bench_algorithms(void)
{
	const ProtobufCEnumDescriptor *system = &otg__algorithm_type__system__enum__descriptor;
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	for (size_t i = 0; i < G_N_ELEMENTS(nccl_names); i++)
		g_strv_builder_add(names, nccl_names[i].name);
	for (unsigned i = 0; i < system->n_values; i++)
		g_strv_builder_add(names, system->values[i].name);
	return g_strv_builder_end(names);
}

static const char *otg_name_of(const char *algorithm)
{
	for (size_t i = 0; i < G_N_ELEMENTS(nccl_names); i++)
		if (strcmp(algorithm, nccl_names[i].name) == 0)
			return algorithm_get(nccl_names[i].id)->name;
	return algorithm;
}

struct bench_options bench_options_default(const char *algorithm)
{
	struct bench_options options = {.algorithm = algorithm};

	flags_set_defaults(bench_flags, &options);
	return options;
}

static json_t *build_workload(const struct bench_options *options)
{
	json_t *algorithm = json_pack("{s:{s:s, s:s}}", "algorithm_type", "choice", "system",
	                              "system", otg_name_of(options->algorithm));
	json_t *sizes = json_pack(
		"{s:s, s:{s:o, s:i, s:o}}", "choice", "multiplier", "multiplier", "start",
		json_sprintf("%" PRIu64, options->min_bytes), "multiplier", (int)options->factor,
		"end", json_sprintf("%" PRIu64, options->max_bytes ?: options->min_bytes));

	return json_pack("{s:s, s:{s:o, s:o, s:o, s:o, s:i}}", "choice", "single_collective",
	                 "single_collective", "collective_algorithm", algorithm, "datasizes", sizes,
	                 "transport", endpoints_transport(&options->endpoints), "iterations",
	                 json_sprintf("%u", options->iterations), "iteration_append_delay", 0);
}

json_t *bench_config(const struct bench_options *options, uint32_t max_frame, GError **error)
{
	if (options->max_bytes && options->max_bytes < options->min_bytes) {
		input_error(error, "-e: %s is less than the first size, %s (-b)",
		            size_text(options->max_bytes).text, size_text(options->min_bytes).text);
		return NULL;
	}
	return endpoints_config(&options->endpoints, options->ranks, max_frame,
	                        build_workload(options), error);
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
