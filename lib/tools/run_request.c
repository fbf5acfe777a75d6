/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/run_request.h"

#include "report/file.h"
#include "tools/overrides.h"
#include "tools/shared_flags.h"

const struct flag variable_run_flags[] = {
	{SEED_FLAG(struct run_request, options.seed)},
	{CC_FLAG(struct run_request, cc)},
	{DURATION_FLAG(struct run_request, options.duration)},
	{0},
};

const struct flag single_run_flags[] = {
	{.heading = "Run"},
	{OPTIONAL_TESTBED_FLAG(struct run_request, testbed)},
	{SET_FLAG(struct run_request, set)},
	{.group = variable_run_flags},
	{THREADS_FLAG(struct run_request, options.threads)},
	{FAST_FORWARD_FLAG(struct run_request, options.fast_forward)},
	{"unshaped", FLAG_AT(struct run_request, options.unshaped), &flag_switch,
         .help = "On DPDK ports, ignore the line rate and send as fast as the CPU cores can"},
	{FLAG_GROUP(struct run_request, live, live_flags)},
	{.heading = "Results"},
	{OUT_FLAG(struct run_request, options.out)},
	{"pcap", FLAG_AT(struct run_request, options.pcap), &flag_path,
         .help = "Capture every frame that the ports send, with its payload, in this pcap file"},
	{"timeline", FLAG_AT(struct run_request, options.timeline), &flag_path,
         .help = "Write a timeline of what each rank did to this file, which the Perfetto trace "
                 "viewer opens"},
	{OVERWRITE_FLAG(struct run_request, options.overwrite)},
	{"series", FLAG_AT(struct run_request, options.series_interval), &flag_duration,
         "Sample the queue pairs, ports and switch queues at this interval, for the tables whose "
         "names end in _series",
         .automatic = "to take no samples", .min = PS_PER_US, .max = DURATION_MAX},
	{FLAG_GROUP(struct run_request, output, output_flags)},
	{0},
};

static bool is_varied(const struct flag *option, char **texts)
{
	for (; *texts; texts++)
		if (flag_is_assigned_by(option, *texts))
			return true;
	return false;
}

const struct flag sweep_flags[] = {
	{.heading = "Sweeps"},
	{"vary", FLAG_AT(struct run_request, vary), &flag_variation,
         "Run once for each of these values, and compare the runs. PATH is seed, cc, duration, an "
         "option that describes the traffic or the ports, or a key as for --set. With --vary, "
         "--out names a directory",
         .is_repeated = true, .disables = is_varied},
	{0},
};

const struct flag run_flags[] = {
	{.group = single_run_flags},
	{TABLES_FLAG(struct run_request, output.tables), .initial = "summary"},
	{.group = sweep_flags},
	{0},
};

static bool asks_for_samples(const char *tables)
{
	g_auto(GStrv) names = g_strsplit(tables, ",", -1);

	for (char **name = names; *name; name++)
		if (g_str_has_suffix(*name, "_series") &&
		    !g_str_equal(*name, job_series_table()->name))
			return true;
	return false;
}

static bool check_hpcc_files(const struct run_request *request, GError **error)
{
	const struct hpcc_files *files = &request->hpcc_files;
	const char *flag = hpcc_files_flag(files);
	const struct run_options *options = &request->options;

	if (request->vary && hpcc_files_wanted(files))
		return input_error(error,
		                   "%s: this file describes one run, and --vary makes many. Keep "
		                   "the runs with --out, and give each to `rocemu report %s`",
		                   flag, flag);
	return hpcc_files_check(files, options->out, options->overwrite, error) &&
	       hpcc_files_check(files, options->pcap, options->overwrite, error);
}

bool run_request_check(const struct run_request *request, GError **error)
{
	const struct run_options *options = &request->options;

	if (!options->series_interval && asks_for_samples(request->output.tables))
		return input_error(error, "--tables: a series needs --series, which gives the "
		                          "interval between samples, such as --series 10us");
	if (request->vary && options->pcap)
		return input_error(error, "--pcap: a capture holds one run, and --vary makes many; "
		                          "leave one of them out");
	if (file_is_same(options->out, options->pcap))
		return input_error(error, "--out and --pcap name the same file");
	if (request->vary && options->timeline)
		return input_error(error, "--timeline: a timeline shows one run, and --vary makes "
		                          "many; leave one of them out");
	if (file_is_same(options->timeline, options->out) ||
	    file_is_same(options->timeline, options->pcap))
		return input_error(error, "--timeline names the same file as --out or --pcap");
	return output_choice_check(&request->output, error) && check_hpcc_files(request, error) &&
	       (request->vary || file_may_create(options->out, options->overwrite, error)) &&
	       file_may_create(options->pcap, options->overwrite, error) &&
	       file_may_create(options->timeline, options->overwrite, error);
}

static bool is_read(const struct run_request *request, const char *table)
{
	return request->options.out || table_list_has(request->output.tables, table);
}

struct run_options run_request_options(const struct run_request *request)
{
	struct run_options options = request->options;

	options.keep_transfers = is_read(request, "flows") || is_read(request, "data_chunk") ||
	                         is_read(request, "chunks");
	options.keep_paths = is_read(request, "paths");
	options.names_paths = table_list_spells(request->output.tables, "paths");
	options.skip_qpairs = !is_read(request, "qpairs");
	options.skip_flow_times =
		!is_read(request, "flow_times") && !hpcc_files_wanted(&request->hpcc_files);
	options.skip_ports = !is_read(request, "ports");
	return options;
}

/* A topology file gives each port's speed, which the default of --speed must not contradict. */
static void drop_default_speed(json_t *config, const struct config_source *source)
{
	struct flag speed;

	if (source->flags && flags_find(source->flags, "speed", &speed) && speed.given.size &&
	    !G_STRUCT_MEMBER(bool, source->options, speed.given.offset))
		json_object_del(json_array_get(json_object_get(config, "layer1"), 0), "speed");
}

static const char *transport_flag(const struct config_source *source, const void *options)
{
	struct flag flag;

	return source->flags && flags_find(source->flags, "transport", &flag)
	               ? G_STRUCT_MEMBER(const char *, options, flag.place.offset)
	               : NULL;
}

bool config_source_set_transport(const struct config_source *source, const void *options,
                                 char **set, json_t *testbed_document, GError **error)
{
	const struct document_path path = {DOCUMENT_TESTBED, (char *[]){"nic", "transport", NULL},
	                                   0};
	const char *name = transport_flag(source, options),
		   *rival = overrides_covered_by(set, &path);

	if (!name)
		return true;
	if (rival)
		return input_error(error, "--set %s: --transport would override it", rival);

	g_autoptr(json_t) value = json_string(name);

	return document_path_set(&path, testbed_document, value, error);
}

struct testbed *config_source_testbed(const struct config_source *source,
                                      const struct run_request *request, const char *cc,
                                      GError **error)
{
	struct testbed *testbed = overridden_testbed(request->testbed, request->set, cc, error);

	if (!testbed || !transport_flag(source, source->options))
		return testbed;

	g_autoptr(json_t) document =
		overridden_testbed_document(testbed->document, NULL, NULL, NULL);

	testbed_free(testbed);
	return config_source_set_transport(source, source->options, request->set, document, error)
	               ? testbed_from_json(document, error)
	               : NULL;
}

json_t *config_source_make(const struct config_source *source, char **set,
                           const struct testbed *testbed, const struct engine *engine,
                           GError **error)
{
	g_autoptr(json_t) config =
		source->make(source->options, testbed, engine_max_frame(engine), error);

	if (testbed_speed_file(testbed))
		drop_default_speed(config, source);
	return config && override_config(config, set, error) ? g_steal_pointer(&config) : NULL;
}

struct plan *config_source_complete(const struct config_source *source, const void *options,
                                    const struct testbed *testbed, const struct run_options *run,
                                    struct plan *plan, GError **error)
{
	if (plan && source->add_traffic && !source->add_traffic(options, testbed, run, plan, error))
		g_clear_pointer(&plan, plan_free);
	return plan;
}

bool needs_a_run(const struct flag *option, char **texts G_GNUC_UNUSED)
{
	static const char *const still_useful[] = {"testbed", "set", "json", NULL};

	return flags_find(run_flags, option->name, &(struct flag){0}) &&
	       !g_strv_contains(still_useful, option->name);
}
