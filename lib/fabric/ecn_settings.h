/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The testbed's `fabric.ecn`. */

#include "base/json.h"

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

extern const struct json_field ecn_keys[];

/* `value` may be NULL. `ecn->rules` must be an empty array. */
bool ecn_settings_read(json_t *value, struct ecn_settings *ecn, GError **error);
