/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Reads a topology file, in any of its formats. */

#include "fabric/topology/file.h"

enum topology_format {
	FORMAT_HPCC,
	FORMAT_SIMAI,
	FORMAT_HTSIM,
	FORMAT_INFRAGRAPH,
	FORMAT_UNSTATED, /* the file's name and first line tell */
};

extern const char *const topology_format_names[];

/* Errors and warnings begin with the path. */
struct topology_file *topology_file_load(const char *path, enum topology_format format,
                                         GError **error);
struct topology_file *topology_file_parse(const char *path, const char *text, size_t length,
                                          enum topology_format format, GError **error);
