/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What to send: validated, immutable, in plain units, with indexes in place of names. */

#include "base/json.h"
#include "coll/workload.h"
#include "nic/raw/settings.h"
#include "nic/settings.h"
#include "plan/flow_list.h"
#include "wire/frame_filter.h"

#define PLAN_MAX_QPS (UINT32_C(1) << 23)

struct plan_port {
	const char *name;
	const char *location;
	struct nic_port_settings settings;
};

struct plan_nic {
	const char *name; /* of its IP address */
	const char *ethernet_name;
	uint32_t port;
	struct nic_settings settings;
	uint32_t ib_mtu;
	/* For the QPs of collectives. */
	uint8_t data_class;
	int32_t udp_source_port; /* -1: distinct for each QP, from the seed */
};

/* One end of a QP that the config spells out. */
struct plan_qp {
	const char *name;
	const char *peer_name; /* of the OTG peer that lists it */
	uint32_t nic;
	uint32_t remote; /* the other end, or NO_INDEX if that is not rocemu */
	struct qp_settings settings;
	bool draws_udp_port; /* from the seed, in place of settings.udp_source_port */
	bool use_cm;         /* learn settings.remote from the connection manager */
	bool cm_listens;
	uint16_t cm_port;
};

/* Messages on one plan_qp. */
struct plan_roce_flow {
	const char *name;
	uint32_t qp;
	enum verb verb;
	uint32_t message_bytes;
	uint32_t immediate;
	uint64_t message_count; /* 0: until stopped */
	double rate_limit_bps;  /* 0: none */
};

/* One match condition of an impairment. */
struct plan_impairment {
	uint32_t source_nic, destination_nic;
	uint32_t flow_index; /* which of the data QPs from the one to the other */
	struct impairment impairment;
};

/* All the config's captures of one port. It keeps the frames that pass any of their filters. */
struct plan_capture {
	uint32_t port;
	bool pcapng;
	bool overwrite; /* when full, forget the oldest frames */
	uint64_t max_bytes;
	const struct frame_filter *filters;
	uint32_t filter_count;
};

struct plan {
	char *config;        /* as it was given, in JSON */
	json_t *testbed;     /* the document that it was made for, or NULL */
	const char *cc;      /* the value of --cc, or NULL */
	GPtrArray *warnings; /* of strings */
	GPtrArray *allocations;

	struct plan_port *ports;
	struct plan_nic *nics;
	struct workload workload;
	struct flow_list *flow_list; /* between the ranks, in place of operations; or NULL */
	struct plan_impairment *impairments;
	struct plan_qp *qps;
	struct plan_roce_flow *roce_flows;
	struct raw_flow_settings *raw_flows;
	struct plan_capture *captures;
	const struct payload *payload; /* of every port; NULL for zeros */
	struct attachment *attachment; /* to the port of NIC 0; usually NULL */
	uint32_t port_count, nic_count, impairment_count, qp_count;
	uint32_t roce_flow_count, raw_flow_count, raw_bucket_count, capture_count;
};

static inline bool plan_has_workload(const struct plan *plan)
{
	return plan->workload.operation_count || plan->flow_list;
}

static inline bool plan_uses_mrc(const struct plan *plan)
{
	return plan->port_count && plan->ports[0].settings.roce.mrc;
}

/* Flows are numbered with the raw flows first, then the RoCE flows. */
static inline uint32_t plan_flow_count(const struct plan *plan)
{
	return plan->raw_flow_count + plan->roce_flow_count;
}

/* The counters of raw flows are followed by the buckets of their metric tags. */
static inline uint32_t plan_raw_counter_count(const struct plan *plan)
{
	return plan->raw_flow_count + plan->raw_bucket_count;
}

/*
 * The NIC's data class, with the lowest DSCP of that priority if its own has another. -1 if no DSCP
 * has the priority.
 */
int plan_data_class(const struct plan *plan, const struct plan_nic *nic, uint8_t priority);

struct plan *plan_new(void);
void plan_free(struct plan *plan);

/* Free `memory`, which came from g_malloc(), with the plan. Returns it. */
void *plan_keep(struct plan *plan, void *memory);

void plan_warn(struct plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Zeroed memory, and a copy of a string or of NULL, that last as long as the plan. */
void *plan_alloc(struct plan *plan, size_t count, size_t size);
const char *plan_text(struct plan *plan, const char *text);
