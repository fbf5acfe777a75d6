/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/dscp_map.h"

#include "base/units.h"

bool dscp_map_read(json_t *object, const char *path, uint8_t priorities[DSCP_VALUES],
                   GError **error)
{
	const char *key;
	json_t *value;
	bool is_listed[DSCP_VALUES] = {false};

	for (unsigned dscp = 0; dscp < DSCP_VALUES; dscp++)
		priorities[dscp] = dscp / 8;
	if (object && !json_is_object(object))
		return json_mismatch(object, path, "an object such as {\"26\": 5}", error);
	json_object_foreach (object, key, value) {
		g_autofree char *inner = g_strconcat(path, ".", key, NULL);
		uint64_t dscp, priority;

		if (!unsigned_parse(key, DSCP_VALUES - 1, &dscp))
			return input_error(error, "%s: the key must be a DSCP from 0 to 63", inner);
		if (is_listed[dscp])
			return input_error(error, "%s: DSCP %u is listed twice", inner,
			                   (unsigned)dscp);
		is_listed[dscp] = true;
		if (!json_to_u64(value, &priority) || priority > 7)
			return json_mismatch(value, inner, "a priority from 0 to 7", error);
		priorities[dscp] = (uint8_t)priority;
	}
	return true;
}
