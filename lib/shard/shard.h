/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a backend needs of a shard. */

#include "nic/port.h"
#include "shard/command.h"
#include "shard/snapshot.h"

struct shard;

/* Its share of a port of the plan, or NULL if it has none. */
struct nic_port *shard_port(struct shard *shard, uint32_t port);

/* Do what is due by `now` apart from the ports' work. Samples set no deadline. */
void shard_advance(struct shard *shard, time_ps now);
time_ps shard_deadline(const struct shard *shard);

void shard_execute(struct shard *shard, const struct shard_command *command, time_ps now,
                   struct snapshot *snapshot);

/* Fetch what shard_deadline() reads. */
void shard_prefetch(const struct shard *shard);
