/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the readers of topology files share. Their errors do not name the file. */

#include "base/word_lines.h"
#include "fabric/topology/file.h"

void file_warn(struct topology_file *file, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These fail at the limits of a fabric. They take the names, even then. */
bool file_add_switch(struct topology_file *file, char *name, GError **error);
bool file_add_link(struct topology_file *file, const struct graph_link *link, GError **error);
bool file_add_host(struct topology_file *file, struct file_host host, GError **error);
