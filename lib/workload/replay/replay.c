/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/replay.h"

#include "workload/replay/readers.h"

const char *const replay_format_names[] = {
	[REPLAY_CHAKRA] = "chakra",
	[REPLAY_MSCCL] = "msccl",
	[REPLAY_SIMAI] = "simai",
	[REPLAY_FORMATS] = NULL,
};

static const struct {
	const char *extension;
	struct job *(*read)(const struct replay *replay, GError **error);
} formats[REPLAY_FORMATS] = {
	[REPLAY_CHAKRA] = {".et", read_chakra},
	[REPLAY_MSCCL] = {".xml", read_msccl},
	[REPLAY_SIMAI] = {".txt", read_simai},
};

static bool find_format(const char *path, enum replay_format *format, GError **error)
{
	g_autofree char *name = g_ascii_strdown(path, -1);

	if (g_str_has_suffix(name, ".gz"))
		*strrchr(name, '.') = '\0';
	for (*format = 0; *format < REPLAY_FORMATS; ++*format)
		if (g_str_has_suffix(name, formats[*format].extension))
			return true;
	/* Only Chakra has folders, and prefixes that are no file. */
	*format = REPLAY_CHAKRA;
	return !g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_DIR) ||
	       input_error(error, "%s: its name does not end with .et, .xml or .txt; add --format",
	                   path);
}

static bool check_flags(const struct replay *replay, enum replay_format format, GError **error)
{
	if (replay->buffer_bytes && format != REPLAY_MSCCL)
		return input_error(
			error,
			"-b: only an MSCCL schedule takes a size; other formats give their own");
	if ((replay->groups || replay->element_bytes) && format != REPLAY_CHAKRA)
		return input_error(error, "%s: only a Chakra trace takes it",
		                   replay->groups ? "--groups" : "--element-bytes");
	return true;
}

static void warn_of_idle_flags(struct job *job, const struct replay *replay,
                               enum replay_format format)
{
	if (replay->has_tflops && replay->tflops > 0 && format != REPLAY_CHAKRA)
		job_warn(job, NO_FLOPS_WARNING);
	if (replay->compute_scale != 1 && (format == REPLAY_MSCCL || replay->tflops == 0))
		job_warn(job, "--compute-scale has no effect: there is no compute");
}

struct job *replay_job(const struct replay *replay, GError **error)
{
	enum replay_format format = replay->format;

	if ((!replay->has_format && !find_format(replay->path, &format, error)) ||
	    !check_flags(replay, format, error))
		return NULL;

	g_autoptr(job_t) job = formats[format].read(replay, error);

	if (!job)
		return NULL;
	if (replay->ranks && replay->ranks != job->rank_count) {
		input_error(error, "--ranks %u: %s has %u ranks", replay->ranks, replay->path,
		            job->rank_count);
		return NULL;
	}
	warn_of_idle_flags(job, replay, format);
	return g_steal_pointer(&job);
}
