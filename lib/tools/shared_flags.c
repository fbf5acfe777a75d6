/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/shared_flags.h"

const char *const cc_names[] = {"none",      "dcqcn",     "dcqcn:nvidia", "dcqcn:paper",
                                "dcqcn:otg", "dcqcn:ns3", "dcqcn:scaled", "dctcp",
                                "swift",     "timely",    "hpcc",         NULL};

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
