/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* update_config: new rates and sizes for raw flows, which may be running. */

#include "otg/server/appliance.h"

/* A handler, as in handlers.h. */
void *answer_update_config(struct appliance *appliance, void *request, GError **error);

/* For new shards, which in other MPI processes begin from the config as it was first given. */
void update_send_again(const struct loaded *loaded);
