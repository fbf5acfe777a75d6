/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Finds the files of a Chakra trace, one for each rank: NAME.0.et, NAME.1.et.gz and so on. */

#include <stdint.h>

#include "base/error.h"

struct chakra_files {
	GPtrArray *paths; /* by rank, or a lone file */
	char *groups;     /* NAME.json, if it is there */
};

/* `path` is a file, a folder, or a folder and NAME. Clear the files even if this fails. */
bool chakra_files_find(const char *path, uint32_t ranks, struct chakra_files *files,
                       GError **error);
void chakra_files_clear(struct chakra_files *files);
