/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/shared_flags.h"

const char *const cc_names[] = {
	"none",  "dcqcn", "dcqcn:nvidia", "dcqcn:paper", "dcqcn:otg", "dcqcn:ns3", "dcqcn:scaled",
	"dctcp", "swift", "timely",       "hpcc",        "nscc",      NULL};

const struct flag output_flags[] = {
	{JSON_FLAG(struct output_choice, json)},
	{"proto-info", FLAG_AT(struct output_choice, proto_info), &flag_word,
         "Also print the protocols table, which counts the transfers by how they were sent, such "
         "as in a single packet or striped over queue pairs. Give used to list only the ways that "
         "occurred, or all to list every way",
         .placeholder = "WHICH", FLAG_CHOICES("used", "all")},
	{"proto-threshold", FLAG_AT(struct output_choice, proto_threshold), &flag_number,
         "With --proto-info=used, hide the rows of the protocols table that count fewer than N "
         "transfers",
         .initial = "0", .max = INT64_MAX},
	{0},
};

const struct flag hpcc_file_flags[] = {
	{"hpcc-flows", FLAG_AT(struct hpcc_files, flows), &flag_path,
         .help = "Write the flows to this file in the format of HPCC's ns-3 simulator, which "
                 "rocemu replay also reads"},
	{"hpcc-fct", FLAG_AT(struct hpcc_files, fct), &flag_path,
         .help = "Write the flows' completion times to this file in the format of HPCC's ns-3 "
                 "simulator, for HPCC's analysis scripts"},
	{0},
};
