/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include "base/time.h"

#define MRC_MAX_EVS 256
#define MRC_PSN_RANGE_UNIT 128
#define MRC_MAX_MPR 32
#define MRC_MAX_PSN_RANGE (MRC_MAX_MPR * MRC_PSN_RANGE_UNIT)
#define MRC_RETRY_FOREVER 25 /* as a count of exponential retries */
#define MRC_TIMEOUT_UNIT (1024 * PS_PER_NS)
#define MRC_MAX_TIMEOUT (MRC_TIMEOUT_UNIT << 24)

enum path_picker {
	PATHS_BITMAP,
	PATHS_OBLIVIOUS,
	PATHS_REPS,
	PATHS_SINGLE,
};

/* Where the specification leaves peers room to differ. Each default is 0. */
enum entropy_order {
	ENTROPY_PORT_FIRST,
	ENTROPY_FLOW_LABEL_FIRST,
};

enum context_order {
	CONTEXT_REQUESTER_FIRST,
	CONTEXT_RESPONDER_FIRST,
};

enum beyond_range {
	BEYOND_RANGE_DROP,
	BEYOND_RANGE_NACK,
};

/* What the MRC QPs of a run share. */
struct mrc_settings {
	enum path_picker paths;
	uint32_t evs;       /* a power of two */
	uint32_t psn_range; /* the MPR, in frames */
	uint32_t sack_bytes;
	uint32_t max_immediates; /* WRITEs with immediate in flight */
	uint32_t nack_retries;   /* of one frame */
	time_ps probe_interval;
	bool infer_loss;
	bool timestamps;
	int16_t retransmit_dscp; /* -1: that of the data */

	uint32_t udp_port, control_pkey;
	enum entropy_order entropy_order;
	enum context_order context_order;
	enum beyond_range beyond_range;
	bool denied[MRC_MAX_EVS];
};
