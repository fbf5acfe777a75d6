/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Each format's reader fills an empty file. Those of text begin at its first line of words. */

#include "base/json.h"
#include "fabric/topology/formats/reader.h"

#define SIMAI_HEADER_WORDS 6

typedef bool text_format_fn(struct word_lines *lines, struct topology_file *file, GError **error);
text_format_fn read_hpcc_topology, read_simai_topology, read_htsim_topology;

bool read_infragraph_topology(json_t *document, struct topology_file *file, GError **error);
