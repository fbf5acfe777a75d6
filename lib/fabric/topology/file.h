/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A topology that another tool's file describes: HPCC's, SimAI's, htsim's or InfraGraph's. */

#include "fabric/topology/graph_link.h"

/* A place for a test port. */
struct file_host {
	uint32_t id; /* the file's number for it, or else its place among the hosts */
	char *name;
	struct graph_link link; /* end[1] and number[1] are its switch's */
};

struct topology_file {
	char *path;
	GPtrArray *switches; /* their names */
	GArray *links;       /* of struct graph_link, between switches */
	GArray *hosts;       /* of struct file_host, by rising id; host n is test port n */
	GPtrArray *warnings; /* what the file says and the fabric leaves out */
};

struct topology_file *topology_file_new(const char *path); /* an empty one */
void topology_file_free(struct topology_file *file);

static inline const struct file_host *topology_file_host(const struct topology_file *file,
                                                         uint32_t port)
{
	return &g_array_index(file->hosts, struct file_host, port);
}

/* The index of the test port that stands for a node, or NO_INDEX if the node is no host. */
uint32_t topology_file_port(const struct topology_file *file, uint64_t node_id);

/* Of all its links, and 0 if one of them has no delay of its own. */
time_ps topology_file_shortest_delay(const struct topology_file *file);

/* The highest error rate of its links. */
double topology_file_loss(const struct topology_file *file);
