/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A host's XPUs and NICs, from the XML that lstopo writes. */

#include "report/rows.h"

/* Add the table `xpus`. Returns the number of each XPU's nearest NIC, as a uint32_t. */
GArray *host_read(const char *path, GPtrArray *tables, GError **error);

/* Change the config so that each rank uses the NIC that `xpu_nics` gives for its XPU. */
bool host_bind_nics(json_t *config, const GArray *xpu_nics, GError **error);
