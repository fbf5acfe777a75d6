/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The state behind the API: an engine, the loaded config, and a thread that keeps it moving. All
 * but appliance_open() and appliance_close() need the lock.
 */

#include "otg/proto/config.pb-c.h"
#include "otg/server/lag.h"
#include "otg/server/name_index.h"
#include "session/session.h"

struct appliance_settings {
	const struct testbed *testbed; /* outlives the appliance */
	const char *cc;                /* or NULL */
	uint64_t seed;
	unsigned threads;
	bool fast_forward;
	struct live_monitor *monitor; /* or NULL */
};

/* A config that has been accepted. */
struct loaded {
	GBytes *config; /* as it was given, packed */
	struct plan *plan;
	struct name_index *ports, *flows;
	bool *has_capture;                       /* for each port */
	struct session *session;                 /* NULL if the config has no ports */
	struct rates *rates;                     /* likewise */
	bool *capturing;                         /* for each port */
	bool *paused;                            /* for each flow */
	bool was_updated;                        /* by update_config */
	unsigned errors_logged, errors_returned; /* how many of the session's */
	struct lag lag;
};

struct appliance;

struct appliance *appliance_open(const struct appliance_settings *settings, GError **error);
void appliance_close(struct appliance *appliance);

/* Threads get the lock in the order in which they asked. */
void appliance_lock(struct appliance *appliance);
void appliance_unlock(struct appliance *appliance);

/* At first, the empty config. */
struct loaded *appliance_loaded(struct appliance *appliance);

bool appliance_is_virtual(const struct appliance *appliance);

/*
 * Those of the built-in switches, for this config and later ones; it fails if there are no such
 * switches. Call fabric_apply_settings() after a change.
 */
struct fabric_settings *appliance_switch_settings(struct appliance *appliance, GError **error);

/* NULL, or what to say of a virtual clock that has fallen behind. The caller frees it. */
char *appliance_lag_warning(struct appliance *appliance);

/* Load the empty config, after a failure that has left the session unusable. */
void appliance_clear(struct appliance *appliance);

/* The plan of a config that the ports could carry, without loading it. The caller frees it. */
struct plan *appliance_plan(const struct appliance *appliance, Otg__Config *config, GError **error);

/* If the config is refused, the previous one stays. `config` gets its default choices. */
bool appliance_load(struct appliance *appliance, Otg__Config *config, GError **error);
