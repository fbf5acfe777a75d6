/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/shared_flags.h"

const char *const cc_names[] = {
	"none",  "dcqcn", "dcqcn:nvidia", "dcqcn:paper", "dcqcn:otg", "dcqcn:ns3", "dcqcn:scaled",
	"dctcp", "swift", "timely",       "hpcc",        "nscc",      NULL};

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

const struct flag hpcc_file_flags[] = {
	{"hpcc-flows", FLAG_AT(struct hpcc_files, flows), &flag_path,
         .help = "Write the flows as a flow file of HPCC's ns-3, which rocemu replay also reads"},
	{"hpcc-fct", FLAG_AT(struct hpcc_files, fct), &flag_path,
         .help = "Write their completion times as HPCC's ns-3 does, for its scripts"},
	{0},
};
