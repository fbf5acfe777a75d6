/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/dscp_map.h"
#include "fabric/settings.h"
#include "nic/settings.h"
#include "plan/testbed_mrc.h"
#include "port/settings.h"

enum icrc_check {
	ICRC_CHECK_HEADER,
	ICRC_CHECK_FULL,
	ICRC_CHECK_DEFAULT, /* header between rocemu's own NICs, full towards any other peer */
};

enum transport_kind {
	TRANSPORT_RC,
	TRANSPORT_MRC,
};

extern const char *const transport_names[];

struct testbed_slow_receiver {
	const char *location;
	struct slow_receiver settings;
};

struct testbed_cc_param {
	const char *name;
	double value;
};

/* Where a config runs. */
struct testbed {
	json_t *document; /* as written, for results and followers; it owns the names below */
	struct device_settings *devices; /* NULL: the built-in fabric, in virtual time */
	struct fabric_settings *fabric;  /* NULL if there are devices and no `fabric` key */

	/* The `nic` object. */
	enum transport_kind transport;
	struct testbed_mrc mrc;
	const char *cc;
	struct testbed_cc_param *cc_params;
	uint32_t cc_param_count;
	enum icrc_check icrc_check;
	struct payload_settings payload;
	uint16_t cm_port;     /* if not 0, QPs to foreign peers use the connection manager */
	time_ps barrier_time; /* from the last rank's arrival until a barrier opens */
	uint8_t turn_frames, catch_up_frames;
	uint8_t dscp_to_priority[DSCP_VALUES];
	struct testbed_slow_receiver *slow_receivers;
	uint32_t slow_receiver_count;
};

extern const struct json_field top_level_keys[];

/* A testbed's file, with the paths in it made relative to the working directory. */
json_t *testbed_read_document(const char *path, GError **error);

/* A NULL path or document gives the default fabric. */
struct testbed *testbed_load(const char *path, GError **error);
struct testbed *testbed_from_json(json_t *document, GError **error);
void testbed_free(struct testbed *testbed);

static inline const struct transport_ops *testbed_transport(const struct testbed *testbed)
{
	if (testbed->transport == TRANSPORT_RC)
		return &rc_transport;
	return testbed->mrc.settings.timestamps ? &mrc_transport_with_timestamps : &mrc_transport;
}

/* The topology file whose links set the speeds of ports in virtual time; or NULL. */
static inline const struct topology_file *testbed_speed_file(const struct testbed *testbed)
{
	return testbed->devices ? NULL : testbed->fabric->topology.file;
}

/* The algorithm that `spec` names, or `nic.cc` if that is NULL, with `nic.cc_params` applied. */
bool testbed_choose_cc(const struct testbed *testbed, const char *spec, struct cc_choice *choice,
                       GError **error);
