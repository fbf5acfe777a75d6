/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* `rocemu --manual PAGE`: the pages of docs/reference that are made from declarations. */

#include <stdio.h>

#include "base/error.h"

/* All of the page but its title and introduction. A NULL page is the man page's list of options. */
bool reference_print(const char *page, const GSList *commands, FILE *out, GError **error);
