/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the files of this folder share. */

#include <pthread.h>

#include "coll/scheduler.h"
#include "nic/cm_agent.h"
#include "nic/nic.h"
#include "nic/raw_flow.h"
#include "shard/set.h"
#include "shard/shard.h"

struct shard_port {
	uint32_t index;
	uint32_t qp_count;
	struct nic_port *port;
	struct cm_agent *cm;           /* NULL unless a QP here needs it */
	struct port_counters *sampled; /* at the last sample; NULL without a series */
};

struct roce_flow {
	struct work work;
	uint64_t bytes; /* of the whole flow; stopping shortens the work */
	struct qp_handle qp;
	bool running, stopping, restart;
};

struct shard {
	struct shard_set *set;
	uint32_t index;
	struct scheduler *scheduler; /* NULL without ranks */
	time_ps next_sample;
	time_ps next_start;  /* of a round, on the wall clock */
	time_ps late_starts; /* the sum of how late they began */
	struct record_sink *records;
	struct qp_access access;
	struct nic_events events;
	struct cm_observer cm_observer;
	GArray *ports; /* of struct shard_port */
	GArray *nics;  /* of indexes */
	GArray *ranks; /* likewise */
	GArray *qps;   /* likewise */
	struct raw_flows *raw_flows;
	struct impairment_counters *impairments;
};

/* Each entry of an array belongs to one shard, which alone touches it. */
struct shard_set {
	const struct qp_map *qp_map;
	const struct shard_placement *placement;
	bool wall, unshaped;
	time_ps series_interval;
	struct shard **shards;
	uint32_t shard_count;
	struct qp_handle *qps; /* none where another process has it */
	struct qp_state *qp_states, *own_qp_states;
	struct latency_probe *probes;
	uint64_t *sampled_bytes; /* of each QP */
	struct roce_flow *roce_flows;
	bool *raw_flow_refused;
	pthread_mutex_t report_lock; /* for the snapshot's sums, which several shards add to */
};

/* The shard that sends a raw flow, or NO_INDEX. */
uint32_t shard_set_raw_flow_shard(const struct shard_set *set, uint32_t flow);

struct shard *shard_new(struct shard_set *set, uint32_t index, struct record_sink *records);
void shard_free(struct shard *shard);
struct nic_port *shard_add_port(struct shard *shard, uint32_t port);

struct shard_port *shard_find_port(struct shard *shard, uint32_t port);

void shard_command_connections(struct shard *shard, enum command_kind kind, time_ps now);
void shard_add_cm_endpoint(struct shard *shard, const struct nic_qp_setup *setup);

bool shard_has_qp(const struct shard *shard, uint32_t qp);
