/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "roce/mrc/settings.h"

/* What a testbed with an empty nic.mrc gives. */
#define MRC_DEFAULT_SETTINGS                                                                  \
	{                                                                                     \
		.evs = 64, .psn_range = 8 * MRC_PSN_RANGE_UNIT, .sack_bytes = 16384,          \
		.max_immediates = 32, .nack_retries = 254, .probe_interval = 100 * PS_PER_US, \
		.infer_loss = true, .retransmit_dscp = -1, .udp_port = ROCE_UDP_PORT,         \
		.control_pkey = DEFAULT_PKEY                                                  \
	}
