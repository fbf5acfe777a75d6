/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/dscp_map.h"
#include "fabric/adaptive_settings.h"
#include "fabric/topology/settings.h"
#include "fabric/trim_settings.h"
#include "wire/frame.h"

/* A size that follows from port speed unless the testbed writes it out. */
#define BYTES_BY_SPEED UINT64_MAX

#define FABRIC_MAX_BYTES 0x1p40
#define FABRIC_MAX_TIME_NS 1e15
#define FABRIC_MIN_ALPHA 1e-6
#define FABRIC_MAX_ALPHA 1024
#define DEFAULT_WATCHDOG_NS 200000000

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

struct ecn_curve {
	uint64_t kmin_bytes, kmax_bytes;
	double pmax;
};

bool ecn_curve_check(const struct ecn_curve *curve, const char *path, GError **error);

enum port_peer {
	PEER_TEST_PORT,
	PEER_SWITCH,
	PEER_ANY,
};

extern const char *const port_peer_names[];

/* The curve of some switch ports. A speed or a tier of 0 matches any. */
struct ecn_rule {
	double speed_gbps;
	uint32_t tier;
	enum port_peer to;
	struct ecn_curve curve;
};

struct ecn_settings {
	uint8_t priorities;     /* a bit each; 0: no marking */
	struct ecn_curve curve; /* of the ports that no rule matches */
	GArray *rules;          /* of struct ecn_rule; the first that matches applies */
};

struct pfc_settings {
	uint8_t priorities; /* a bit each; 0: no PFC */
	bool global_pause;  /* obey 802.3x too */
	double alpha;
	uint64_t headroom_bytes, xon_offset_bytes;
	time_ps watchdog_detect; /* 0: no watchdog */
	time_ps watchdog_restore;
};

struct scheduler_settings {
	uint8_t strict; /* a bit for each priority that goes before the weighted ones */
	uint8_t weights[PRIORITIES];
};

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
	time_ps convergence;
	GArray *faults;   /* of struct fault_settings, as listed */
	GArray *gateways; /* of struct ip_addr */
	struct topology_settings topology;
};

/* `json` may be NULL for the defaults, and must outlive the settings. */
struct fabric_settings *fabric_settings_read(json_t *json, GError **error);
void fabric_settings_free(struct fabric_settings *settings);
