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

const char *speed_name(unsigned gbps)
{
	for (unsigned i = 0; i < speeds->n_values; i++)
		if (speed_bps(speeds->values[i].value) == gbps * 1e9)
			return speeds->values[i].name;
	return NULL;
}

char **speed_choices(void)
{
	char **choices = g_new0(char *, speeds->n_values + 1), **end = choices;

	for (unsigned i = 0; i < speeds->n_values; i++) {
		double gbps = speed_bps(speeds->values[i].value) / 1e9;

		if (gbps >= 1)
			*end++ = g_strdup_printf("%g", gbps);
	}
	return choices;
}
