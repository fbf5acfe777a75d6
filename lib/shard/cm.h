/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Joins a shard's QPs to the connection managers of its ports. */

#include "shard/state.h"

void shard_add_cm_endpoint(struct shard *shard, const struct nic_qp_setup *setup);
void shard_cm_connect(struct shard *shard, bool connect, time_ps now);
