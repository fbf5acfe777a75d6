/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The table `flow_times` in the formats of HPCC's ns-3, for its scripts and for ns-3 itself. */

#include "report/results.h"

/* Paths, each of which may be NULL. */
struct hpcc_files {
	const char *flows; /* what the simulator reads */
	const char *fct;   /* what it writes */
};

static inline bool hpcc_files_wanted(const struct hpcc_files *files)
{
	return files->flows || files->fct;
}

/* One that was given, for a message. */
static inline const char *hpcc_files_flag(const struct hpcc_files *files)
{
	return files->fct ? "--hpcc-fct" : "--hpcc-flows";
}

/* Whether they could be written, and are not the file `other`, to be asked before long work. */
bool hpcc_files_check(const struct hpcc_files *files, const char *other, bool overwrite,
                      GError **error);
bool hpcc_files_write(const struct hpcc_files *files, struct results *results, bool overwrite,
                      GError **error);
