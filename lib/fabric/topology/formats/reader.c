/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/formats/reader.h"

void file_warn(struct topology_file *file, const char *format, ...)
{
	g_autofree char *text = NULL;

	FORMATTED(text, format);
	g_ptr_array_add(file->warnings, g_strdup_printf("%s: %s", file->path, text));
}

static bool within_limit(guint count, guint limit, const char *things, GError **error)
{
	return count <= limit ||
	       input_error(error, "the file has more than the limit of %u %s", limit, things);
}

bool file_add_switch(struct topology_file *file, char *name, GError **error)
{
	g_ptr_array_add(file->switches, name);
	return within_limit(file->switches->len, TOPOLOGY_MAX_SWITCHES, "switches", error);
}

bool file_add_link(struct topology_file *file, const struct graph_link *link, GError **error)
{
	g_array_append_val(file->links, *link);
	return within_limit(file->links->len, TOPOLOGY_MAX_LINKS, "links between switches", error);
}

bool file_add_host(struct topology_file *file, struct file_host host, GError **error)
{
	g_array_append_val(file->hosts, host);
	return within_limit(file->hosts->len, TOPOLOGY_MAX_HOSTS, "hosts", error);
}
