/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What would change a run, but not its prediction. */

#include "tools/network.h"

/* Adds a warning to the network's for each. The documents are as written, and may be NULL. */
void warn_of_omissions(struct network *network, json_t *testbed, json_t *config);
