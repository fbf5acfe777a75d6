/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A reader for each format of flow list. Their errors do not name the file. */

#include "workload/flows/flow_file.h"

struct flow_file *read_hpcc_flows(const char *path, GError **error);

/* `start_unit` is the picoseconds in one of the file's units of time; 0 if the user gave none. */
struct flow_file *read_htsim_flows(const char *path, time_ps start_unit, GError **error);
