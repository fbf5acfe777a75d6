/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/trim_settings.h"

#include "fabric/topology/settings.h"
#include "wire/frame.h"

#define MAX_BYTES 0x1p40
#define LEAST_SIZE_BYTES 64
#define MOST_SIZE_BYTES FRAME_CM_HEAD_BYTES /* a trimmed frame is stored whole */

struct trim_object {
	struct trim_settings trim;
	uint32_t trimmed_dscp, last_hop_dscp, priority;
	json_t *dscps;
};

#define TRIM(member) .offset = offsetof(struct trim_object, member)

static const struct json_field fields[] = {
	{"at_bytes", FIELD_U64, TRIM(trim.at_bytes), 1, MAX_BYTES},
	{"last_hop_at_bytes", FIELD_U64, TRIM(trim.last_hop_at_bytes), 1, MAX_BYTES},
	{"at_gbps", FIELD_REAL, TRIM(trim.at_gbps), MIN_LINK_GBPS, MAX_LINK_GBPS},
	{"size_bytes", FIELD_U32, TRIM(trim.size_bytes), LEAST_SIZE_BYTES, MOST_SIZE_BYTES},
	{"dscps", FIELD_JSON, TRIM(dscps)},
	{"trimmed_dscp", FIELD_U32, TRIM(trimmed_dscp), 0, DSCP_VALUES - 1},
	{"last_hop_dscp", FIELD_U32, TRIM(last_hop_dscp), 0, DSCP_VALUES - 1},
	{"priority", FIELD_U32, TRIM(priority), 0, PRIORITIES - 1},
	{"rewrite_length", FIELD_BOOL, TRIM(trim.rewrite_length)},
	{0},
};

static bool read_dscps(json_t *list, uint64_t *mask, GError **error)
{
	static const char path[] = "fabric.trim.dscps";
	size_t i;
	json_t *item;

	if (list && !json_array_size(list))
		return json_mismatch(list, path, "a list of one or more DSCPs", error);
	*mask = list ? 0 : UINT64_MAX;
	json_array_foreach (list, i, item) {
		uint64_t dscp;

		if (!json_to_u64(item, &dscp) || dscp >= DSCP_VALUES)
			return json_mismatch(item, path, "a list of DSCPs from 0 to 63", error);
		*mask |= UINT64_C(1) << dscp;
	}
	return true;
}

bool trim_settings_read(json_t *value, const uint8_t dscp_to_priority[DSCP_VALUES],
                        struct trim_settings *trim, GError **error)
{
	struct trim_object object = {
		.trim = {.enabled = value && !json_is_false(value),
	                 .rewrite_length = true,
	                 .size_bytes = 128,
	                 .at_bytes = TRIM_WHEN_FULL},
		.trimmed_dscp = 47,
		.last_hop_dscp = 46,
	};

	if (value && !json_is_boolean(value) && !json_is_object(value))
		return json_mismatch(value, "fabric.trim", "an object, true or false", error);
	if (json_is_object(value) &&
	    !json_read_fields(value, "fabric.trim", fields, &object, error))
		return false;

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
	return read_dscps(object.dscps, &trim->dscps, error);
}
