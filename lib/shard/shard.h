/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A shard is a set of NICs, ranks and QPs that one thread runs at a time. */

#include "nic/port.h"
#include "shard/command.h"
#include "shard/snapshot.h"

struct raw_flows;
struct shard;
struct shard_set;

struct shard *shard_new(struct shard_set *set, uint32_t index, struct record_sink *records);
void shard_free(struct shard *shard);

/* Set-up only. */
struct nic_port *shard_add_port(struct shard *shard, uint32_t port);
void shard_start_ranks(struct shard *shard);

/* Its share of a port of the plan, or NULL if it has none. */
struct nic_port *shard_port(struct shard *shard, uint32_t port);

struct raw_flows *shard_raw_flows(struct shard *shard);

/* Do what is due by `now` apart from the ports' work. */
void shard_advance(struct shard *shard, time_ps now);
time_ps shard_deadline(const struct shard *shard);

/* Fetch what its ranks are likely to need: pass 0 to 4, in that order. */
void shard_prefetch(const struct shard *shard, unsigned pass);

/* After shard_set_prepare(). */
void shard_execute(struct shard *shard, const struct shard_command *command, time_ps now,
                   struct snapshot *snapshot);
