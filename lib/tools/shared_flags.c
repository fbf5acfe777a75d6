/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/shared_flags.h"

#include "otg/plan/speeds.h"
#include "otg/proto/config.pb-c.h"

const struct flag output_flags[] = {
	{JSON_FLAG(struct output_choice, json)},
	{"proto-info", FLAG_AT(struct output_choice, proto_info), &flag_word,
         "Also print the protocols table, of the ways of sending: those that were used, or all",
         .placeholder = "WHICH", FLAG_CHOICES("used", "all")},
	{"proto-threshold", FLAG_AT(struct output_choice, proto_threshold), &flag_number,
         "With --proto-info=used, hide the ways that fewer than N transfers used", .initial = "0",
         .max = INT64_MAX},
	{0},
};

char **speed_choices(void)
{
	const ProtobufCEnumDescriptor *speeds = &otg__layer1__speed__enum__descriptor;
	char **choices = g_new0(char *, speeds->n_values + 1), **end = choices;

	for (unsigned i = 0; i < speeds->n_values; i++) {
		double gbps = speed_bps(speeds->values[i].value) / 1e9;

		if (gbps >= 1)
			*end++ = g_strdup_printf("%g", gbps);
	}
	return choices;
}
