/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* DCQCN's parameters as its several sources define them. */

#include <stdbool.h>
#include <stddef.h>

struct cc_setting {
	const char *name;
	double value;
};

/* By an index from 0; NULL after the last. */
const char *dcqcn_preset_name(size_t index);

/* What the preset changes of the defaults, up to a NULL name. NULL if there is no such preset. */
const struct cc_setting *dcqcn_preset(const char *name);

/* The parameter that a key of OTG's `dcqcn_settings` sets, in our unit. False for no such key. */
bool dcqcn_setting_from_otg(const char *key, double value, struct cc_setting *setting);
