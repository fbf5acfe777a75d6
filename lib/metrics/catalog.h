/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Every table in the program, whichever layer declares it. TABLE_DEFINE adds them before main(). */

#include "metrics/table.h"

/* Sorted by name, and ended by NULL. */
const struct table *const *catalog_tables(void);

/* NULL if there is none. */
const struct table *catalog_find(const char *name);
