/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The testbed's `nic.mrc`. */

#include "base/json.h"
#include "fabric/settings.h"
#include "roce/settings.h"

#define NOT_GIVEN UINT32_MAX

struct testbed_mrc {
	bool is_written;
	struct mrc_settings settings;
	/* The plan settles those that are NOT_GIVEN, or 0 for the time-out. */
	time_ps timeout;
	uint32_t exponential_retries;
	uint32_t data_dscp, control_dscp;
	uint32_t trimmed_dscp, last_hop_dscp;
};

extern const struct json_field mrc_keys[];

/* `object` and `fabric` may be NULL. */
bool testbed_mrc_read(json_t *object, const struct fabric_settings *fabric, struct testbed_mrc *mrc,
                      GError **error);
