/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/replay.h"

#include "workload/input.h"
#include "workload/replay/readers.h"

const char *const replay_format_names[] = {
	[REPLAY_CHAKRA] = "chakra", [REPLAY_MSCCL] = "msccl", [REPLAY_SIMAI] = "simai",
	[REPLAY_HTSIM] = "htsim",   [REPLAY_HPCC] = "hpcc",   [REPLAY_FORMATS] = NULL,
};

static const struct {
	const char *extension; /* that tells it from all others */
	struct job *(*read)(const struct replay *replay, GError **error);
} formats[REPLAY_FORMATS] = {
	[REPLAY_CHAKRA] = {".et", read_chakra},
	[REPLAY_MSCCL] = {".xml", read_msccl},
	[REPLAY_SIMAI] = {NULL, read_simai},
	[REPLAY_HTSIM] = {".cm", NULL},
};

struct first_line {
	struct word_lines lines;
	enum replay_format format; /* REPLAY_FORMATS unless it begins a flow list */
};

static bool look_at_first_line(void *context, GError **error G_GNUC_UNUSED)
{
	struct first_line *first = context;

	/* A count alone, or else a flow, whose reader will miss the count. */
	if (g_ascii_isdigit(*word_at(&first->lines, 0)) &&
	    (first->lines.words->len == 1 || first->lines.words->len == 6))
		first->format = REPLAY_HPCC;
	else if (!g_ascii_strcasecmp(word_at(&first->lines, 0), "Nodes"))
		first->format = REPLAY_HTSIM;
	return false;
}

/* SimAI's workloads and HPCC's flow files both end with .txt. A pipe can be read only once. */
static enum replay_format format_by_first_line(const char *path)
{
	struct first_line first = {.format = REPLAY_FORMATS};

	if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
		input_read_lines(path, &first.lines, look_at_first_line, &first, NULL);
	return first.format;
}

static bool guess_format(const char *path, enum replay_format *format, GError **error)
{
	g_autofree char *name = g_ascii_strdown(path, -1);

	if (g_str_has_suffix(name, ".gz"))
		*strrchr(name, '.') = '\0';
	for (*format = 0; *format < REPLAY_FORMATS; ++*format)
		if (formats[*format].extension &&
		    g_str_has_suffix(name, formats[*format].extension))
			return true;
	*format = format_by_first_line(path);
	if (*format != REPLAY_FORMATS)
		return true;
	/* Only Chakra has folders, and prefixes that are no file. */
	*format = g_str_has_suffix(name, ".txt") ? REPLAY_SIMAI : REPLAY_CHAKRA;
	return *format == REPLAY_SIMAI || !g_file_test(path, G_FILE_TEST_EXISTS) ||
	       g_file_test(path, G_FILE_TEST_IS_DIR) ||
	       input_error(error,
	                   "%s: the format is unknown, because the name does not end with .et, "
	                   ".xml, .cm or .txt; add --format",
	                   path);
}

static bool check_flags(const struct replay *replay, enum replay_format format, GError **error)
{
	if (replay->buffer_bytes && format != REPLAY_MSCCL)
		return input_error(
			error,
			"-b: only an MSCCL schedule takes a size; other formats give their own");
	if ((replay->groups || replay->element_bytes) && format != REPLAY_CHAKRA)
		return input_error(error, "%s: this option applies only to a Chakra trace",
		                   replay->groups ? "--groups" : "--element-bytes");
	if (replay->has_start_unit && format != REPLAY_HTSIM)
		return input_error(error,
		                   "--start-unit: this option applies only to an htsim matrix");
	if ((replay->has_tflops || replay->compute_scale != 1) && replay_is_flow_list(format))
		return input_error(error, "%s: a flow list has no compute",
		                   replay->has_tflops ? "--tflops" : "--compute-scale");
	return true;
}

bool replay_find_format(const struct replay *replay, enum replay_format *format, GError **error)
{
	*format = replay->format;
	return (replay->has_format || guess_format(replay->path, format, error)) &&
	       check_flags(replay, *format, error);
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
	enum replay_format format;

	if (!replay_find_format(replay, &format, error))
		return NULL;
	if (replay_is_flow_list(format)) {
		input_error(error, "%s: " MIXED_SWEEP_ERROR, replay->path);
		return NULL;
	}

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
