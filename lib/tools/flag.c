/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/flag.h"

#include <inttypes.h>

#include "base/units.h"
#include "otg/plan/speeds.h"

bool flag_in_range(const char *flag, int64_t value, int64_t min, int64_t max, GError **error)
{
	return (value >= min && value <= max) ||
	       input_error(error, "%s: must be from %" PRId64 " to %" PRId64 ", not %" PRId64, flag,
	                   min, max, value);
}

bool flag_size(const char *flag, const char *text, uint64_t max, uint64_t *bytes, GError **error)
{
	if (!size_parse(text, bytes, error)) {
		g_prefix_error(error, "%s: ", flag);
		return false;
	}
	return (*bytes >= 1 && *bytes <= max) ||
	       input_error(error, "%s: must be from 1 to %" PRIu64 "G, not %s", flag, max >> 30,
	                   text);
}

bool flag_duration(const char *flag, const char *text, time_ps *duration, GError **error)
{
	if (!duration_parse(text, duration, error)) {
		g_prefix_error(error, "%s: ", flag);
		return false;
	}
	return *duration || input_error(error, "%s: must be more than 0", flag);
}

const char *flag_speed(int gbps, GError **error)
{
	if (!flag_in_range("--speed", gbps, 1, 800, error))
		return NULL;

	const char *name = speed_name((unsigned)gbps, error);

	if (!name)
		g_prefix_error(error, "--speed: ");
	return name;
}
