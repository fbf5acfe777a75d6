/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the control thread asks of shards. */

#include <stddef.h>

#include "coll/barrier.h"
#include "nic/raw/load.h"

enum command_kind {
	COMMAND_REPORT, /* fill the snapshot, but for its QPs */
	COMMAND_REPORT_QPS,
	COMMAND_CONNECT, /* through the connection manager */
	COMMAND_DISCONNECT,
	COMMAND_OPEN_BARRIER,
	COMMAND_BEGIN_FLOW_LIST,
	COMMAND_STOP_WORKLOAD,

	/* The items of these are ports. */
	COMMAND_LINKS_UP,
	COMMAND_LINKS_DOWN,

	/* The items of these are communicators. */
	COMMAND_READ_COUNTERS,  /* bring those of their QPs and ports up to date in the snapshot */
	COMMAND_CLEAR_COUNTERS, /* of their QPs */

	COMMAND_START_LISTED_FLOWS, /* its items are flows of the list */

	/* The items of these are flows. */
	COMMAND_RESET_QPS, /* both ends of each, as they were when the plan was loaded */
	COMMAND_RESET_FLOWS,
	COMMAND_START_FLOWS,
	COMMAND_STOP_FLOWS,
	COMMAND_PAUSE_FLOWS, /* a stop, from which raw flows go on unless they are reset */
	COMMAND_SET_LOAD,    /* of raw flows */
};

/* Plain data, which may cross servers. */
struct shard_command {
	enum command_kind kind;
	union {
		time_ps at; /* when flows start; for a reset, when their last raw frame left */
		struct barrier_event barrier;
		struct raw_load load;
	};
	uint32_t item_count;
	uint32_t items[];
};

static inline bool command_sets_links(enum command_kind kind)
{
	return kind == COMMAND_LINKS_UP || kind == COMMAND_LINKS_DOWN;
}

/* Other than by giving them work: what they send, or what they have counted. */
static inline bool command_changes_flows(enum command_kind kind)
{
	return kind != COMMAND_REPORT && kind != COMMAND_REPORT_QPS &&
	       kind != COMMAND_READ_COUNTERS && kind != COMMAND_OPEN_BARRIER &&
	       kind != COMMAND_BEGIN_FLOW_LIST && kind != COMMAND_START_LISTED_FLOWS;
}

static inline size_t shard_command_size(uint32_t item_count)
{
	return sizeof(struct shard_command) + item_count * sizeof(uint32_t);
}
