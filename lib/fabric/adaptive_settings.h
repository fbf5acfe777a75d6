/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The testbed's `fabric.adaptive`. */

#include "base/json.h"
#include "base/time.h"

enum adaptive_unit {
	ADAPTIVE_PER_FRAME,
	ADAPTIVE_PER_FLOWLET,
};

enum future_load {
	FUTURE_LOAD_CURRENT,
	FUTURE_LOAD_AVERAGED,
};

struct adaptive_settings {
	bool enabled;
	enum adaptive_unit per;
	enum future_load future_load;
	uint32_t exponent, past_weight, future_weight, bands;
	time_ps idle, sample_interval;
	time_ps full_queue; /* a queue that takes this long to drain is a future load of 100% */
};

extern const struct json_field adaptive_keys[];

/* For a fabric whose `balance` is "adaptive". `object` may be NULL. */
bool adaptive_settings_read(json_t *object, struct adaptive_settings *adaptive, GError **error);
