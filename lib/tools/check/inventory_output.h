/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What `rocemu check` prints with no config. */

#include <stdio.h>

#include "tools/check/inventory.h"

void inventory_print(const struct inventory *inventory, FILE *out);
void inventory_print_json(const struct inventory *inventory, FILE *out);
