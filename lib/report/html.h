/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/results.h"

/* One page on these runs, side by side. */
bool html_report(struct results *const *runs, size_t count, const char *path, bool overwrite,
                 GError **error);
