/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "report/page.h"
#include "report/results.h"

/* Add the sections on these runs, side by side. */
bool html_add_runs(struct page *page, struct results *const *runs, size_t count, GError **error);
