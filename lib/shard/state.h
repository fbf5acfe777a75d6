/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The state that the files of this folder share. */

#include <pthread.h>
#include <stdatomic.h>

#include "coll/job_steps.h"
#include "coll/workload_graph.h"
#include "nic/cm_agent.h"
#include "nic/nic.h"
#include "nic/raw/flow.h"
#include "shard/setup.h"

struct shard_port {
	uint32_t index;
	uint32_t qp_count, likely_qp_count;
	struct nic_port *port;
	struct cm_agent *cm;           /* NULL unless a QP here needs it */
	struct port_counters *sampled; /* at the last sample; NULL without a series */
};

struct roce_flow {
	struct work work;
	uint64_t bytes;             /* of the whole flow; stopping shortens the work */
	const struct qp_handle *qp; /* in the set's, as a reset replaces it */
	time_ps phase;
	bool running, stopping, restart;
};

/* Barriers that have opened for a shard's ranks. Any thread may add to it. */
struct opening_queue {
	_Atomic time_ps first_time; /* TIME_NEVER if it is empty */
	pthread_mutex_t lock;
	GArray *entries;
	guint first;
};

struct shard {
	struct scheduler *scheduler; /* NULL without ranks that run operations */
	time_ps next_flow_at;        /* of the flow list, or TIME_NEVER */
	struct shard_set *set;
	struct qp_access access;
	struct opening_queue openings;
	uint32_t index;
	bool stopped; /* its ranks */
	time_ps next_sample;
	struct workload_graphs *graphs; /* or, in a job: */
	struct job_steps *job_steps;
	struct listed_flows *listed_flows; /* NULL without a flow list */
	struct record_sink *records;
	struct record_sink arrivals;
	struct nic_events events;
	struct cm_observer cm_observer;
	struct raw_flows *raw_flows;
	GArray *ports;    /* of struct shard_port */
	GQueue lingering; /* memberships whose QPs have no more work, oldest first */

	/* Arrays of indexes. */
	GArray *nics, *ranks, *qps;
	GArray *flows;       /* that it sends */
	GArray *impairments; /* into the set's */
	GArray *items;       /* of the command at hand: ports, memberships or flows */
};

/* A QP's counters at its last sample. */
struct sampled_qp {
	uint64_t bytes_tx, rtt_count, rtt_sum_ns;
};

struct shard_set {
	struct shard_setup setup;
	const struct plan *plan;
	struct shard **shards;
	uint32_t shard_count;
	struct raw_tag_places raw_tag_places;

	/* Each entry of these belongs to one shard, which alone touches it. */
	struct nic_port **port_of_nic;
	struct qp_handle *qps;
	struct qp_state *qp_states; /* these two are those of the setup's snapshot, if it has one */
	struct path_counts paths;
	struct latency_probe *probes;
	struct sampled_qp *sampled; /* of each QP, if there are series */
	struct roce_flow *roce_flows;
	bool *raw_flow_refused;
	struct impairment_counters *impairments; /* two for each of the plan's: one at each end */
	/* These are for a flow list. */
	struct flow_qp **flow_qps;             /* from the map's `first_flow_qp` on */
	struct flow_qp_totals *flow_qp_totals; /* of each NIC's that have ended */
	uint32_t *trigger_activations;
	struct buckets timed_flows; /* by shard */

	/* Of the command at hand. */
	GArray *addressed;           /* shards */
	GArray *items_for_all;       /* flows */
	pthread_mutex_t report_lock; /* for the snapshot's sums, which several shards add to */

	pthread_mutex_t barrier_lock; /* over the rest */
	struct barriers *barriers;
	GArray *completed_barriers; /* that the control thread has yet to take */
};

static inline struct shard_port *shard_port_at(const struct shard *shard, guint place)
{
	return &g_array_index(shard->ports, struct shard_port, place);
}

static inline struct shard_port *shard_find_port(const struct shard *shard, uint32_t port)
{
	for (guint i = 0; i < shard->ports->len; i++)
		if (shard_port_at(shard, i)->index == port)
			return shard_port_at(shard, i);
	return NULL;
}

/* Each of these gives NULL if another process has it. */
static inline struct shard *shard_at(const struct shard_set *set, uint32_t index)
{
	return index == NO_INDEX ? NULL : set->shards[index];
}

static inline struct shard *shard_of_nic(const struct shard_set *set, uint32_t nic)
{
	return shard_at(set, set->setup.placement->shard_of_nic[nic]);
}

static inline struct shard *shard_of_rank(const struct shard_set *set, uint32_t rank)
{
	return shard_of_nic(set, set->plan->workload.ranks[rank].nics[0]);
}

static inline struct shard *shard_of_qp(const struct shard_set *set, uint32_t qp)
{
	return qp == NO_INDEX ? NULL : shard_of_nic(set, qp_map_nic(set->setup.qp_map, qp));
}
