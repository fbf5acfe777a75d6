/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/exit_status.h"
#include "tools/perftest/settings.h"

/* Runs one test and prints its results. */
enum exit_status perftest_command(const struct perftest_settings *settings, GError **error);
