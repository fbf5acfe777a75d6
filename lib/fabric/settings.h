/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/dscp_map.h"
#include "fabric/adaptive_settings.h"
#include "fabric/ecn_settings.h"
#include "fabric/fault_settings.h"
#include "fabric/pfc_settings.h"
#include "fabric/setting_limits.h"
#include "fabric/topology/settings.h"
#include "fabric/trim_settings.h"
#include "wire/frame.h"

/* How often a flow may change paths. Adaptive routing is one of the last two, done by load. */
enum balance {
	BALANCE_ECMP,
	BALANCE_FLOWLET,
	BALANCE_SPRAY,
};

enum hash_mode {
	HASH_PER_SWITCH,
	HASH_POLARISED, /* every switch makes the same choice for a flow */
};

struct scheduler_settings {
	uint8_t strict; /* a bit for each priority that goes before the weighted ones */
	uint8_t weights[PRIORITIES];
};

/* The testbed's `fabric` object, validated. */
struct fabric_settings {
	time_ps link_delay;
	uint64_t buffer_bytes;
	double queue_alpha;
	struct ecn_settings ecn;
	struct pfc_settings pfc;
	struct scheduler_settings scheduler;
	struct trim_settings trim;
	uint8_t dscp_to_priority[DSCP_VALUES];
	enum balance balance;
	struct adaptive_settings adaptive;
	enum hash_mode hash;
	time_ps flowlet_gap;
	double loss;
	bool fast_forward;
	time_ps convergence;
	GArray *faults;   /* of struct fault_settings, as listed */
	GArray *gateways; /* of struct ip_addr */
	struct topology_settings topology;
};

extern const struct json_field fabric_keys[];

/* `json` may be NULL for the defaults, and must outlive the settings. */
struct fabric_settings *fabric_settings_read(json_t *json, GError **error);
void fabric_settings_free(struct fabric_settings *settings);
