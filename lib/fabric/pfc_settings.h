/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The testbed's `fabric.pfc`. */

#include "base/json.h"
#include "base/time.h"

#define DEFAULT_WATCHDOG_NS 200000000

struct pfc_settings {
	uint8_t priorities; /* a bit each; 0: no PFC */
	bool global_pause;  /* obey 802.3x too */
	double alpha;
	uint64_t headroom_bytes, xon_offset_bytes;
	time_ps watchdog_detect; /* 0: no watchdog */
	time_ps watchdog_restore;
};

extern const struct json_field pfc_keys[];

/* `value` may be NULL. */
bool pfc_settings_read(json_t *value, struct pfc_settings *pfc, GError **error);
