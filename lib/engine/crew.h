/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* This process's stations, and the orders that the control thread gives them. */

#include "engine/clock.h"

struct crew;

enum order_kind {
	ORDER_REPORT, /* fill the snapshot, but for its QPs */
	ORDER_REPORT_QPS,
	ORDER_END_SIZE,  /* report, with the QPs of round.job alone */
	ORDER_CLEAR_JOB, /* zero the counters of those QPs */
	ORDER_CONNECT,   /* through the connection manager */
	ORDER_DISCONNECT,
	ORDER_START_ROUND,
	ORDER_STOP_WORKLOAD,
	ORDER_RESET_FLOWS,
	ORDER_START_FLOWS,
	ORDER_STOP_FLOWS,
	ORDER_PAUSE_FLOWS, /* a stop, from which raw flows go on unless they are reset */
	ORDER_SET_LINK,
};

/* Plain data, which may cross servers. */
struct order {
	enum order_kind kind;
	time_ps at;
	struct round round;
	uint32_t port;
	bool up;
	uint32_t flow_count;
	uint32_t flows[];
};

/* Builds the stations where the clock has placed them. */
struct crew *crew_new(struct clock *clock, const struct clock_request *request, bool wall);

/* Starts the clock. Even if that fails, some stations may be running. */
bool crew_start(struct crew *crew, GError **error);

/* After the clock has been freed. */
void crew_free(struct crew *crew);

/* Returns when every station has carried it out. Only the reports need a `snapshot`. */
void crew_order(struct crew *crew, const struct order *order, struct snapshot *snapshot);
