/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Running a config from the command line: once, or as a sweep. */

#include "tools/exit_status.h"
#include "tools/run_request.h"

/* Shows progress and prints the results. */
enum exit_status run_config(const struct config_source *source, const struct run_request *request,
                            GError **error);
enum exit_status run_config_file(const char *path, const struct run_request *request,
                                 GError **error);

/* Prints the config and runs nothing. The testbed only gives the longest frame. */
enum exit_status print_config(const struct config_source *source, const struct run_request *request,
                              GError **error);
