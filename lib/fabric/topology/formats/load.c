/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/formats/load.h"

#include <errno.h>
#include <sys/stat.h>

#include "fabric/topology/formats/formats.h"

const char *const topology_format_names[] = {
	[FORMAT_HPCC] = "hpcc",   [FORMAT_SIMAI] = "simai",
	[FORMAT_HTSIM] = "htsim", [FORMAT_INFRAGRAPH] = "infragraph",
	[FORMAT_UNSTATED] = NULL,
};

static bool has_extension(const char *path, const char *extension)
{
	return !g_ascii_strcasecmp(strrchr(path, '.') ?: "", extension);
}

static enum topology_format guess_format(const char *path, const struct word_lines *lines)
{
	const char *first = word_at(lines, 0);

	if (has_extension(path, ".json") || has_extension(path, ".yaml") ||
	    has_extension(path, ".yml") || *first == '{')
		return FORMAT_INFRAGRAPH;
	if (g_ascii_isdigit(*first))
		return lines->words->len == SIMAI_HEADER_WORDS ? FORMAT_SIMAI : FORMAT_HPCC;
	if (has_extension(path, ".topo") || !g_ascii_strcasecmp(first, "nodes"))
		return FORMAT_HTSIM;
	return FORMAT_UNSTATED;
}

static bool read_document(struct topology_file *file, const char *text, size_t length, bool is_json,
                          GError **error)
{
	g_autoptr(json_t) document =
		(is_json ? json_read_text : json_read_yaml)(text, length, error);

	return document && read_infragraph_topology(document, file, error);
}

static bool read_text(struct topology_file *file, struct word_lines *lines, const char *text,
                      size_t length, enum topology_format format, GError **error)
{
	if (!word_lines_next(lines))
		return input_error(error, "the file is empty");
	switch (format == FORMAT_UNSTATED ? guess_format(file->path, lines) : format) {
	case FORMAT_HPCC:
		return read_hpcc_topology(lines, file, error);
	case FORMAT_SIMAI:
		return read_simai_topology(lines, file, error);
	case FORMAT_HTSIM:
		return read_htsim_topology(lines, file, error);
	case FORMAT_INFRAGRAPH:
		return read_document(
			file, text, length,
			has_extension(file->path, ".json") || *word_at(lines, 0) == '{', error);
	default:
		return word_mismatch(lines, 0, error,
		                     "unless `format` is given, a topology must begin with a "
		                     "number (HPCC, SimAI), Nodes (htsim) or { (InfraGraph)");
	}
}

struct topology_file *topology_file_parse(const char *path, const char *text, size_t length,
                                          enum topology_format format, GError **error)
{
	struct topology_file *file = topology_file_new(path);
	struct word_lines lines;
	bool sound = word_lines_init(&lines, text, length, error) &&
	             read_text(file, &lines, text, length, format, error) &&
	             (file->hosts->len || input_error(error, "the file joins no host to a switch"));

	word_lines_clear(&lines);
	if (sound)
		return file;
	g_prefix_error(error, "%s: ", path);
	topology_file_free(file);
	return NULL;
}

/* A pipe will not do, since each point of a sweep reads the file. */
static bool check_file(const char *path, GError **error)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return input_error(error, "%s: %s", path, g_strerror(errno));
	if (!S_ISREG(status.st_mode))
		return input_error(
			error, "%s: the topology must be a regular file, not a folder or a pipe",
			path);
	if (json_check_length((size_t)status.st_size, error))
		return true;
	g_prefix_error(error, "%s: ", path);
	return false;
}

struct topology_file *topology_file_load(const char *path, enum topology_format format,
                                         GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *text = NULL;
	gsize length = 0;

	if (!check_file(path, error))
		return NULL;
	if (g_file_get_contents(path, &text, &length, &cause))
		return topology_file_parse(path, text, length, format, error);
	input_error(error, "%s", cause->message);
	return NULL;
}
