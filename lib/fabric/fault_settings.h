/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The testbed's `fabric.faults`. */

#include "base/json.h"
#include "base/time.h"

enum fault_action {
	FAULT_DOWN,
	FAULT_UP,
	FAULT_LOSS,
	FAULT_SLOW,
};

extern const char *const fault_action_names[];

struct fault_settings {
	time_ps at;    /* after the start of traffic */
	bool standing; /* it is there from the first, and the routes know of it */
	enum fault_action action;
	/* One of these three names the target. */
	const char *link[2], *switch_name, *port_name;
	uint32_t index; /* among parallel links; NO_INDEX: all of them */
	double loss, speed_gbps;
};

extern const struct json_field fault_keys[];

/* Appends a struct fault_settings for each. `list` may be NULL, and must outlive them. */
bool fault_settings_read(json_t *list, GArray *faults, GError **error);
