/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the control thread asks of shards. */

#include "metrics/record.h"

enum command_kind {
	COMMAND_REPORT, /* fill the snapshot, but for its QPs */
	COMMAND_REPORT_QPS,
	COMMAND_END_SIZE,        /* report, with the QPs of round.operation alone */
	COMMAND_CLEAR_OPERATION, /* zero the counters of those QPs */
	COMMAND_CONNECT,         /* through the connection manager */
	COMMAND_DISCONNECT,
	COMMAND_START_ROUND,
	COMMAND_STOP_WORKLOAD,
	COMMAND_RESET_FLOWS,
	COMMAND_START_FLOWS,
	COMMAND_STOP_FLOWS,
	COMMAND_PAUSE_FLOWS, /* a stop, from which raw flows go on unless they are reset */
	COMMAND_SET_LINK,
};

/* Plain data, which may cross servers. */
struct shard_command {
	enum command_kind kind;
	time_ps at;
	struct round round;
	uint32_t port;
	bool up;
	uint32_t flow_count;
	uint32_t flows[];
};
