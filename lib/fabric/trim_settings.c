/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/trim_settings.h"

#include "fabric/setting_limits.h"
#include "fabric/topology/graph_link.h"
#include "wire/frame.h"

#define LEAST_SIZE_BYTES 64
#define MOST_SIZE_BYTES FRAME_CM_HEAD_BYTES /* a trimmed frame is stored whole */

struct trim_object {
	struct trim_settings trim;
	uint32_t trimmed_dscp, last_hop_dscp, priority;
};

#define TRIM(member) .offset = offsetof(struct trim_object, member)

const struct json_field trim_keys[] = {
	{"at_bytes", FIELD_U64, TRIM(trim.at_bytes), 1, FABRIC_MAX_BYTES,
         .automatic = "to trim only the frames that the buffer does not admit",
         .help = "A switch trims a frame whose egress queue already holds this much."},
	{"last_hop_at_bytes", FIELD_U64, TRIM(trim.last_hop_at_bytes), 1, FABRIC_MAX_BYTES,
         .automatic = "`at_bytes`",
         .help = "This depth replaces `at_bytes` at a last hop, which is a switch port that leads "
                 "to a test port."},
	{"at_gbps", FIELD_REAL, TRIM(trim.at_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS,
         .automatic = "the same depths at every speed",
         .help = "The two depths are written for ports of this speed. A port of another speed "
                 "scales them, and so trims at the same delay."},
	{"size_bytes", FIELD_U32, TRIM(trim.size_bytes), LEAST_SIZE_BYTES, MOST_SIZE_BYTES,
         .initial = "128", .help = "A trimmed frame keeps this many bytes, not counting the FCS."},
	{"dscps", FIELD_SET, TRIM(trim.dscps), 0, DSCP_VALUES - 1,
         .takes = "a list of DSCPs from 0 to 63", .automatic = "every DSCP",
         .help = "Only frames with one of these DSCPs may be trimmed."},
	{"trimmed_dscp", FIELD_U32, TRIM(trimmed_dscp), 0, DSCP_VALUES - 1, .initial = "47",
         .help = "A frame that is trimmed before the last hop gets this DSCP."},
	{"last_hop_dscp", FIELD_U32, TRIM(last_hop_dscp), 0, DSCP_VALUES - 1, .initial = "46",
         .help = "A frame that is trimmed at the last hop gets this DSCP."},
	{"priority", FIELD_U32, TRIM(priority), 0, PRIORITIES - 1,
         .automatic = "the priority of their new DSCP",
         .help = "Trimmed frames take the queue of this priority, in the switch that trims them "
                 "and in later ones."},
	{"rewrite_length", FIELD_BOOL, TRIM(trim.rewrite_length), .initial = "true",
         .help = "If this is true, the switch changes a trimmed frame's IP length to the new "
                 "size."},
	{0},
};

bool trim_settings_read(json_t *value, const uint8_t dscp_to_priority[DSCP_VALUES],
                        struct trim_settings *trim, GError **error)
{
	struct trim_object object = {
		.trim = {.enabled = value && !json_is_false(value),
	                 .at_bytes = TRIM_WHEN_FULL,
	                 .dscps = UINT64_MAX},
	};

	if (!json_read_feature(value, "fabric.trim", trim_keys, &object, error))
		return false;
	if (!object.trim.dscps)
		return input_error(error, "fabric.trim.dscps: must be a list of one or more DSCPs");

	bool has_priority = json_object_get(value, "priority");

	*trim = object.trim;
	trim->last_hop_at_bytes = trim->last_hop_at_bytes ?: trim->at_bytes;
	if (trim->at_gbps && trim->last_hop_at_bytes == TRIM_WHEN_FULL)
		return input_error(error,
		                   "fabric.trim.at_gbps: needs at_bytes or last_hop_at_bytes");
	trim->trimmed_dscp = (uint8_t)object.trimmed_dscp;
	trim->last_hop_dscp = (uint8_t)object.last_hop_dscp;
	trim->priority = has_priority ? object.priority : dscp_to_priority[trim->trimmed_dscp];
	trim->last_hop_priority =
		has_priority ? object.priority : dscp_to_priority[trim->last_hop_dscp];
	trim->only_trimmed_dscp_is_written =
		json_object_get(value, "trimmed_dscp") && !json_object_get(value, "last_hop_dscp");
	return true;
}
