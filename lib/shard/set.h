/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The shards of one process, as the control thread sees them. */

#include "shard/command.h"
#include "shard/setup.h"

struct shard;
struct shard_set;

/* `records` has a sink for each shard. */
struct shard_set *shard_set_new(const struct shard_setup *setup, struct record_sink **records);
void shard_set_free(struct shard_set *set);
struct shard **shard_set_shards(const struct shard_set *set);

/*
 * Hand out the command's items, and zero what shards will add to in `snapshot`, which may be NULL.
 * Returns the indexes of the shards that have to execute it, which are valid until the next call.
 */
const GArray *shard_set_prepare(struct shard_set *set, const struct shard_command *command,
                                struct snapshot *snapshot);
