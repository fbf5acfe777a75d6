/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>

#include "workload/replay/chakra/files.h"
#include "workload/replay/chakra/nodes.h"
#include "workload/replay/chakra/tags.h"
#include "workload/replay/readers.h"

/* As ASTRA-sim takes them: {"1": [0, 1], ...} */
static bool read_groups_file(struct process_groups *groups, const char *path, GError **error)
{
	g_autoptr(json_t) document = json_read_file(path, error);
	const char *name;
	json_t *ranks;

	if (!json_is_object(document))
		return document && input_error(error,
		                               "%s: the file must be a JSON object with the ranks "
		                               "of each group, such as {\"1\": [0, 1]}",
		                               path);
	json_object_foreach (document, name, ranks)
		if (!process_groups_list(groups, name, ranks, path, error))
			return false;
	return true;
}

static void warn_of_findings(struct job *job, const struct chakra_reading *reading)
{
	const struct replay *replay = reading->replay;

	if (reading->counts_elements && !replay->element_bytes)
		job_warn(job,
		         "%s: this trace from STG gives sizes in elements, which are taken to have "
		         "%d bytes; set their size with --element-bytes",
		         replay->path, STG_ELEMENT_BYTES);
	if (reading->unknown_nodes)
		job_warn(job,
		         "%s: nodes of unknown types (%" PRIu64
		         " in all) take their recorded time, and send nothing",
		         replay->path, reading->unknown_nodes);
	if (replay->has_tflops && replay->tflops > 0 && !reading->has_flops)
		job_warn(job, NO_FLOPS_WARNING);
}

static bool read_files(struct job *job, const struct replay *replay,
                       const struct chakra_files *files, GError **error)
{
	g_autoptr(process_groups_t) groups = process_groups_new(job);
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)trace_free);
	struct chakra_reading reading = {replay, groups, .file_count = files->paths->len};
	const char *groups_file = replay->groups ?: files->groups;

	if (groups_file && !read_groups_file(groups, groups_file, error))
		return false;
	for (uint32_t rank = 0; rank < files->paths->len; rank++) {
		g_ptr_array_add(traces,
		                chakra_read_rank(&reading, files->paths->pdata[rank], rank, error));
		if (!traces->pdata[rank])
			return false;
	}
	if (!reading.nodes)
		return input_error(error, "%s: the trace has no nodes", replay->path);
	warn_of_findings(job, &reading);
	return chakra_match_tags(traces, error) && process_groups_finish_job(groups, traces, error);
}

struct job *read_chakra(const struct replay *replay, GError **error)
{
	struct chakra_files files;
	bool is_found = chakra_files_find(replay->path, replay->ranks, &files, error);
	uint32_t ranks = files.paths->len == 1 ? replay->ranks : files.paths->len;
	struct job *job = is_found && ranks ? job_new(ranks) : NULL;

	if (is_found && !ranks)
		input_error(
			error,
			"%s: this is the trace of one rank; add --ranks N to run it on N ranks, "
			"or name a folder with a file for each rank",
			replay->path);
	if (job && !read_files(job, replay, &files, error))
		g_clear_pointer(&job, job_unref);
	chakra_files_clear(&files);
	return job;
}
