/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Open-loop traffic between ranks: flows that each start at a time or by a trigger, whatever the
 * network is doing. `rocemu flows` draws such a list, and `rocemu replay` reads one.
 */

#include <glib.h>

#include "base/buckets.h"
#include "coll/communicator.h"
#include "wire/frame.h"

/* A flow's place in the list makes its QP number, which has 24 bits. */
#define FLOW_LIST_MAX_FLOWS 16000000
#define FLOW_MAX_BYTES (UINT64_C(1) << 40)

#define USUAL_PRIORITY PRIORITIES /* that of the NIC's other data */

/* HPCC's scripts tell flows apart by these destination ports. */
#define TAG_BACKGROUND 100
#define TAG_INCAST 200

/* Indexes of a flow's ranks, and of its two QPs. */
enum flow_end {
	FLOW_SENDER,
	FLOW_RECEIVER,
};

struct listed_flow {
	time_ps start; /* after the start of traffic; TIME_NEVER if a trigger starts it */
	uint64_t bytes;
	uint32_t rank[2];
	uint32_t connection; /* the first flow of those that have its QPs */
	uint32_t id;
	uint32_t line; /* of its file, or 0 */
	uint16_t tag;
	uint8_t priority;
	bool shares_qps : 1; /* they stay open to the end of the run */
	bool is_incast : 1;  /* it has figures of its own */
};

/* Indexes of triggers, or NO_INDEX. */
struct flow_triggers {
	uint32_t start;
	uint32_t done[2]; /* activated by the last ACK, and by the last byte's arrival */
};

#define MULTISHOT 0

struct trigger {
	uint32_t id, line;
	/* The activation that starts all its flows. With MULTISHOT, each starts the next. */
	uint32_t fires_at;
	bool is_local; /* one rank activates it, and sends all its flows */
};

struct flow_settings {
	struct transport_settings transport;
	time_ps warmup;   /* flows that start sooner are left out of the figures */
	time_ps deadline; /* when those that have not finished are given up, or TIME_NEVER */
	time_ps base_rtt; /* of the ideal on devices; 0: the least that is measured */
	uint32_t range_count;
	uint32_t skipped_s;   /* of an HPCC file, before the start of traffic; or NO_INDEX */
	time_ps arrival_time; /* for which flows arrive; 0 with triggers, or all at once */
	double offered_load;  /* in that time, after the warm-up; or NaN */
};

struct flow_list {
	struct flow_settings settings;
	struct listed_flow *flows;
	uint32_t *node_of_rank; /* what tables and messages call each rank */
	uint32_t flow_count, trigger_count;
	/* The rest is empty without triggers. */
	struct flow_triggers *triggers_of_flow;
	struct trigger *triggers;
	struct buckets flows_of_trigger;
};

/* It frees every array of the list. NULL is no list. */
void flow_list_free(struct flow_list *list);
typedef struct flow_list flow_list_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(flow_list_t, flow_list_free)

/* Fills in `flows_of_trigger` and each `is_local`. */
void flow_list_index_triggers(struct flow_list *list);

/* The trigger that this end of the flow activates when it is done, or NO_INDEX. */
static inline uint32_t flow_done_trigger(const struct flow_list *list, uint32_t flow,
                                         enum flow_end end)
{
	return list->trigger_count ? list->triggers_of_flow[flow].done[end] : NO_INDEX;
}

struct started_flows {
	const uint32_t *first, *end;
};

/* The flows that one more activation starts. `activations` has a count for each trigger. */
struct started_flows trigger_activate(const struct flow_list *list, uint32_t trigger,
                                      uint32_t *activations);

/* From a flow's end until every rank can act on it. No window of virtual time may be longer. */
time_ps flow_list_notice(const struct flow_list *list, time_ps barrier_time);

double flow_list_bytes(const struct flow_list *list);

/* A rank's connections take its NICs in turn. */
static inline uint32_t flow_nic(const struct rank *ranks, const struct listed_flow *flow,
                                enum flow_end end)
{
	const struct rank *rank = &ranks[flow->rank[end]];

	return rank->nics[rank->nic_count == 1 ? 0 : flow->connection % rank->nic_count];
}

/* "flow 7 (line 9), from 2 to 5". The caller frees it. */
char *flow_describe(const struct flow_list *list, uint32_t flow);
