/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the crew and its stations share. */

#include <pthread.h>

#include "coll/scheduler.h"
#include "engine/crew.h"
#include "engine/station.h"
#include "nic/cm_agent.h"
#include "nic/nic.h"
#include "nic/raw_flow.h"

struct station_port {
	uint32_t index;
	uint32_t qp_count;
	struct nic_port *port;
	struct cm_agent *cm;           /* NULL unless a QP here needs it */
	struct port_counters *sampled; /* at the last sample; NULL without a series */
};

struct roce_flow {
	struct work work;
	uint64_t bytes; /* of the whole flow; stopping shortens the work */
	struct nic_qp *qp;
	bool running, stopping, restart;
};

struct station {
	struct crew *crew;
	uint32_t index;
	struct scheduler *scheduler; /* NULL without ranks */
	time_ps next_sample;
	time_ps next_start;  /* of a round, on the wall clock */
	time_ps late_starts; /* the sum of how late they began */
	struct record_sink *records;
	struct qp_access access;
	struct nic_events events;
	struct cm_observer cm_observer;
	GArray *ports;  /* of struct station_port */
	GArray *nics;   /* of indexes */
	GArray *ranks;  /* likewise */
	GPtrArray *qps; /* of struct nic_qp */
	struct raw_flows *raw_flows;
	struct impairment_counters *impairments;
};

/* Each entry of an array belongs to one station, which alone touches it. */
struct crew {
	const struct layout *layout;
	struct clock *clock;
	bool wall, unshaped;
	time_ps series_interval;
	struct station **stations;
	uint32_t station_count;
	struct nic_qp **qps; /* NULL where another process has it */
	struct qp_state *qp_states, *own_qp_states;
	struct latency_probe *probes;
	uint64_t *sampled_bytes; /* of each QP */
	struct roce_flow *roce_flows;
	bool *raw_flow_refused;
	pthread_mutex_t report_lock; /* for the snapshot's sums, which several stations add to */
};

/* The station that sends a raw flow, or NO_INDEX. */
uint32_t crew_raw_flow_station(const struct crew *crew, uint32_t flow);

struct station *station_new(struct crew *crew, uint32_t index);
void station_free(struct station *station);
struct nic_port *station_add_port(struct station *station, uint32_t port);

struct station_port *station_find_port(struct station *station, uint32_t port);

void station_order_connections(struct station *station, enum order_kind kind, time_ps now);
void station_add_cm_endpoint(struct station *station, const struct nic_qp_setup *setup);

/* The QP, if this station has it. */
struct nic_qp *station_qp(const struct station *station, uint32_t qp);

void station_obey(struct station *station, const struct order *order, time_ps now,
                  struct snapshot *snapshot);
