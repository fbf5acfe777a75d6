/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The testbed's `fabric.trim`. */

#include "base/dscp_map.h"

/* In place of a depth: only a frame that the buffer does not admit is trimmed. */
#define TRIM_WHEN_FULL UINT64_MAX

/* Ultra Ethernet keeps at least this much of what follows the IP header. */
#define TRIM_KEPT_BYTES 24

/* "Last hop" is a port that faces a test port. The DSCPs have their defaults even if it is off. */
struct trim_settings {
	bool enabled;
	bool rewrite_length;
	bool only_trimmed_dscp_is_written; /* and not last_hop_dscp */
	uint8_t trimmed_dscp, last_hop_dscp;
	uint8_t priority, last_hop_priority;
	uint32_t size_bytes; /* without the FCS */
	uint64_t at_bytes, last_hop_at_bytes;
	double at_gbps; /* the speed for which those depths are written; 0 if they are for all */
	uint64_t dscps; /* a bit for each that is trimmable */
};

extern const struct json_field trim_keys[];

/* `value` may be NULL. */
bool trim_settings_read(json_t *value, const uint8_t dscp_to_priority[DSCP_VALUES],
                        struct trim_settings *trim, GError **error);
