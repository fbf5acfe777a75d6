/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/nccl_tests.h"

#include <string.h>

#include "coll/algorithm.h"
#include "otg/proto/config.pb-c.h"

#define UNEVEN_PROGRAM "alltoallv"

static const struct program_name {
	const char *name;
	enum algorithm_id id;
	bool follows_hosts; /* where they have several XPUs, the planner chooses another */
} programs[] = {
	{"all_reduce", ALL_REDUCE_UNIDIRECTIONAL_RING, true},
	{"alltoall", ALL_TO_ALL_PARALLEL, true},
	{UNEVEN_PROGRAM, ALL_TO_ALL_PARALLEL, true},
	{"all_gather", ALL_GATHER_RING, true},
	{"reduce_scatter", REDUCE_SCATTER_RING, true},
	{"broadcast", BROADCAST_PARALLEL, false},
	{"reduce", REDUCE_CHAIN, false},
	{"gather", GATHER_PARALLEL, false},
	{"scatter", SCATTER_PARALLEL, false},
	{"sendrecv", SENDRECV_RING, false},
};

static const ProtobufCEnumDescriptor *const otg_names =
	&otg__algorithm_type__system__enum__descriptor;

char **bench_algorithms(void)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
		g_strv_builder_add(names, programs[i].name);
	for (unsigned i = 0; i < otg_names->n_values; i++)
		g_strv_builder_add(names, otg_names->values[i].name);
	for (enum algorithm_id id = FIRST_CUSTOM_ALGORITHM; id < POINT_TO_POINT; id++)
		g_strv_builder_add(names, algorithm_get(id)->name);
	return g_strv_builder_end(names);
}

/* "gather" is also typed as "gather_perf" and "./build/gather_perf_mpi". */
static bool names_program(const char *text, const char *name)
{
	const char *slash = strrchr(text, '/'), *file = slash ? slash + 1 : text;

	return g_str_has_prefix(file, name) &&
	       g_strv_contains((const char *[]){"", "_perf", "_perf_mpi", NULL},
	                       file + strlen(name));
}

static const struct program_name *find_program(const char *text)
{
	for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
		if (names_program(text, programs[i].name))
			return &programs[i];
	return NULL;
}

static const char *otg_name(const char *choice, bool shares_hosts)
{
	const struct program_name *program = find_program(choice);

	if (!program)
		return choice;

	const struct algorithm *algorithm = algorithm_get(program->id);

	return shares_hosts && program->follows_hosts ? collective_name(algorithm->collective)
	                                              : algorithm->name;
}

json_t *algorithm_type_new(const char *choice, bool shares_hosts, const char *weights,
                           GError **error)
{
	const char *name = otg_name(choice, shares_hosts);

	if (!weights && names_program(choice, UNEVEN_PROGRAM))
		weights = DEFAULT_WEIGHTS;
	if (!weights) {
		const char *kind = protobuf_c_enum_descriptor_get_value_by_name(otg_names, name)
		                           ? "system"
		                           : "custom";

		return json_pack("{s:s, s:s}", "choice", kind, kind, name);
	}
	if (!g_str_has_prefix(name, collective_name(COLLECTIVE_ALL_TO_ALL)) ||
	    g_str_has_suffix(name, "_pp")) {
		input_error(error, "--shares: only alltoallv, alltoall, all_to_all_parallel and "
		                   "all_to_all_pxn take weights");
		return NULL;
	}
	return json_pack("{s:s, s:o}", "choice", "custom", "custom",
	                 json_sprintf("%s(%s)", name, weights));
}

static bool parse_algorithm(const struct flag *flag G_GNUC_UNUSED, const char *text, void *member)
{
	const struct program_name *program = find_program(text);
	g_auto(GStrv) choices = bench_algorithms();

	*(const char **)member = program ? program->name : text;
	return program || g_strv_contains((const char *const *)choices, text);
}

static const char *advise_on_algorithm(const struct flag *flag G_GNUC_UNUSED, const char *text)
{
	return names_program(text, "hypercube")
	               ? "rocemu has no hypercube, but all_reduce_vector_halving_doubling sends "
	                 "between the same pairs of ranks"
	               : NULL;
}

const struct flag_kind flag_algorithm = {"ALGORITHM", sizeof(char *), parse_algorithm,
                                         .describe = flag_describe_choices,
                                         .advise = advise_on_algorithm};

/* A flag that is taken with these values, which ask for what rocemu does anyway. */
#define ONLY(short_name, long_name, advice, ...)                                                \
	{                                                                                       \
		long_name, .kind = &flag_foreign, advice, short_name, FLAG_CHOICES(__VA_ARGS__) \
	}
#define NEVER(short_name, long_name, advice)                         \
	{                                                            \
		long_name, .kind = &flag_foreign, advice, short_name \
	}

#define NO_GPU "this option concerns the GPU, and rocemu emulates only the network; leave it out"
#define ONLY_BYTES "the traffic depends only on the size in bytes; leave it out"
#define EACH_ITERATION "type --tables iteration for the time of each iteration"

const struct flag nccl_tests_flags[] = {
	ONLY('t', "nthreads", "ranks are not threads here; type --ranks N for the number of ranks",
             "1"),
	ONLY('w', "warmup_iters",
             "rocemu has no warm-up, as QPs are connected before timing starts; leave it out, and "
             "type --tables iteration to compare the first iterations with later ones",
             "0"),
	ONLY('c', "check",
             "the payload is a fixed pattern and is not reduced; type -c 0, or leave it out", "0"),
	ONLY('m', "agg_iters", "an iteration is one collective; type -n N for more of them", "1"),
	ONLY('N', "run_cycles", "bench runs the sizes once; type --vary seed=1,2,3 to repeat them",
             "1"),
	ONLY('r', "root", "the root is always rank 0; type -r 0, or leave it out", "0"),
	ONLY('z', "blocking", "a barrier follows every iteration; type -z 1, or leave it out", "1",
             "3"),
	ONLY('a', "average",
             "an iteration lasts until its last rank ends; type -a 3, or leave it out", "3"),
	ONLY('I', "per_iter_timing", EACH_ITERATION, "0"),
	ONLY('K', "per_iter_skip", EACH_ITERATION, "0"),
	ONLY('S', "report_timestamps", EACH_ITERATION, "0"),
	NEVER('o', "op", ONLY_BYTES),
	NEVER('d', "datatype", ONLY_BYTES),
	NEVER('J', "output_file", "type --json > FILE for JSON, or --out FILE for a results file"),
	/* Its long name is --timeout, which here is the retransmission time-out. */
	ONLY('T', "T",
             "a run that stalls ends by itself; to limit any run, type timeout SECONDS rocemu ...",
             "0"),
	ONLY('p', "parallel_init", NO_GPU, "0"),
	ONLY('y', "stream_null", NO_GPU, "0"),
	ONLY('G', "cudagraph", NO_GPU, "0"),
	ONLY('C', "report_cputime", NO_GPU, "0"),
	ONLY('R', "local_register", NO_GPU, "0"),
	ONLY('D', "device_implementation", NO_GPU, "0"),
	ONLY('M', "memory", NO_GPU, "0"),
	ONLY('u', "unalign", NO_GPU, "0"),
	NEVER('x', "cta_policy", NO_GPU),
	NEVER('V', "device_cta_count", NO_GPU),
	{0},
};
