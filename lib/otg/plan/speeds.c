/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/speeds.h"

#include "otg/codec/codec.h"
#include "otg/proto/config.pb-c.h"

static const ProtobufCEnumDescriptor *const speeds = &otg__layer1__speed__enum__descriptor;

double speed_bps(int speed)
{
	const char *name = otg_enum_name(speeds, speed);

	return g_ascii_strtod(name + strlen("speed_"), NULL) *
	       (g_str_has_suffix(name, "_gbps") ? 1e9 : 1e6);
}

const char *speed_name(unsigned gbps, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (unsigned i = 0; i < speeds->n_values; i++) {
		double value = speed_bps(speeds->values[i].value) / 1e9;

		if (value == gbps)
			return speeds->values[i].name;
		if (value >= 1)
			g_string_append_printf(known, "%s%g", known->len ? ", " : "", value);
	}
	input_error(error, "%u is not one of OTG's speeds: %s", gbps, known->str);
	return NULL;
}
