/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The raw flows and stock RoCE flows of shards. */

#include "shard/command.h"
#include "shard/state.h"

/* NULL if another process sends it. */
struct shard *shard_of_flow(const struct shard_set *set, uint32_t flow);

/* Set-up only, after the QPs. */
void shard_set_add_flows(struct shard_set *set);

/* Do to the flow as much of the command as is this shard's part. */
void shard_command_flow(struct shard *shard, uint32_t flow, const struct shard_command *command,
                        time_ps now);

void shard_report_flows(struct shard *shard, time_ps now, struct snapshot *snapshot);
