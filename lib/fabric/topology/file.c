/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/topology/file.h"

#include <stdlib.h>

static void clear_host(void *host)
{
	g_free(((struct file_host *)host)->name);
}

struct topology_file *topology_file_new(const char *path)
{
	struct topology_file *file = g_new(struct topology_file, 1);

	*file = (struct topology_file){
		.path = g_strdup(path),
		.switches = g_ptr_array_new_with_free_func(g_free),
		.links = g_array_new(false, false, sizeof(struct graph_link)),
		.hosts = g_array_new(false, false, sizeof(struct file_host)),
		.warnings = g_ptr_array_new_with_free_func(g_free),
	};
	g_array_set_clear_func(file->hosts, clear_host);
	return file;
}

void topology_file_free(struct topology_file *file)
{
	if (!file)
		return;
	g_free(file->path);
	g_ptr_array_unref(file->switches);
	g_array_unref(file->links);
	g_array_unref(file->hosts);
	g_ptr_array_unref(file->warnings);
	g_free(file);
}

static int compare_with_host(const void *id, const void *host)
{
	uint64_t wanted = *(const uint64_t *)id, own = ((const struct file_host *)host)->id;

	return (wanted > own) - (wanted < own);
}

uint32_t topology_file_port(const struct topology_file *file, uint64_t node_id)
{
	const struct file_host *first = topology_file_host(file, 0);
	const struct file_host *found =
		bsearch(&node_id, first, file->hosts->len, sizeof(*first), compare_with_host);

	return found ? (uint32_t)(found - first) : NO_INDEX;
}

/* The hosts' links come first. */
static const struct graph_link *link_at(const struct topology_file *file, uint32_t index)
{
	return index < file->hosts->len
	               ? &topology_file_host(file, index)->link
	               : &g_array_index(file->links, struct graph_link, index - file->hosts->len);
}

time_ps topology_file_shortest_delay(const struct topology_file *file)
{
	time_ps shortest = TIME_NEVER;

	for (uint32_t i = 0; i < file->hosts->len + file->links->len; i++)
		shortest = time_min(shortest, link_at(file, i)->delay);
	return shortest;
}

double topology_file_loss(const struct topology_file *file)
{
	double highest = 0;

	for (uint32_t i = 0; i < file->hosts->len + file->links->len; i++)
		highest = MAX(highest, link_at(file, i)->loss);
	return highest;
}
