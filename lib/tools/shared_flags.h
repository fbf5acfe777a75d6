/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The flags that several commands take. Each macro begins a row of a table, and is given the
 * structure and the member that hold the value. A command may add what the macro leaves open, such
 * as the default of --tables; the compiler refuses a row that overrides anything.
 */

#include "base/units.h"
#include "otg/plan/speeds.h"
#include "report/hpcc_files.h"
#include "report/output.h"
#include "roce/settings.h"
#include "session/session.h"
#include "tools/cli/flag.h"

/* The built-in values of --cc. Ends with NULL. */
extern const char *const cc_names[];

#define CONFIG_OPERAND(type, member)                                                               \
	"config", FLAG_AT(type, member), &flag_path,                                               \
		"Read the ports and the traffic from this Open Traffic Generator (OTG) config, a " \
		"JSON or YAML file such as snappi's config.serialize() writes",                    \
		.placeholder = "CONFIG", .is_operand = true

#define TESTBED_FLAG(type, member)                                                           \
	"testbed", FLAG_AT(type, member), &flag_path,                                        \
		.help = "Read this testbed file, which says what the traffic runs on: DPDK " \
			"ports, or the built-in fabric, which is a simulated network"

/* For a command that can do without one. */
#define OPTIONAL_TESTBED_FLAG(type, member) \
	TESTBED_FLAG(type, member), .automatic = "one built-in switch, in virtual time"

#define SET_FLAG(type, member)                                                                     \
	"set", FLAG_AT(type, member), &flag_assignment,                                            \
		"Change one value without editing a file. PATH is a key of the testbed or of the " \
		"OTG config, such as fabric.loss or layer1[0].speed, or the name of an option",    \
		.is_repeated = true

#define SEED_FLAG(type, member)                                                                   \
	"seed", FLAG_AT(type, member), &flag_number,                                              \
		"Start every random choice from this seed. In virtual time, the same inputs and " \
		"seed give the same results",                                                     \
		.initial = "1", .max = INT64_MAX

#define CC_FLAG(type, member)                                                                      \
	"cc", FLAG_AT(type, member), &flag_path,                                                   \
		"Use this congestion-control algorithm: none, dcqcn, dctcp, swift, timely, hpcc, " \
		"nscc, or the path of a plug-in. A PRESET chooses a set of parameters, as in "     \
		"dcqcn:paper",                                                                     \
		.placeholder = "NAME[:PRESET]", .choices = cc_names,                               \
		.automatic = "the algorithm that the testbed or the config chooses"

#define THREADS_FLAG(type, member)                                                                \
	"threads", FLAG_AT(type, member), &flag_number,                                           \
		"Run the built-in fabric on this many threads. The results do not depend on the " \
		"number",                                                                         \
		.initial = "1", .min = 1, .max = MAX_THREADS

#define FAST_FORWARD_FLAG(type, member)                                                         \
	"fast-forward", FLAG_AT(type, member), &flag_switch,                                    \
		.help = "In virtual time, skip the spans in which flows are steady, and count " \
			"their "                                                                \
			"frames without sending them. The results are close, but not exact"

#define DURATION_FLAG(type, member)                                               \
	"duration", FLAG_AT(type, member), &flag_duration,                        \
		"Stop the traffic after this much time", .automatic = "no limit", \
							 .min = PS_PER_NS, .max = DURATION_MAX

#define OUT_FLAG(type, member)                                                               \
	"out", FLAG_AT(type, member), &flag_path,                                            \
		.help = "Save all the tables in this results file, an SQLite database that " \
			"rocemu report reads"

#define OVERWRITE_FLAG(type, member)                                                            \
	"overwrite", FLAG_AT(type, member), &flag_switch,                                       \
		.help = "Replace output files that already exist. Without this option, such a " \
			"file is an error"

#define HTML_FLAG(type, member)                                                                \
	"html", FLAG_AT(type, member), &flag_path,                                             \
		.help = "Write a report with charts to this HTML file, which opens without a " \
			"network"

#define HOST_NAME_FLAG(type, member)                                                             \
	"host-name", FLAG_AT(type, member), &flag_text,                                          \
		"Also accept plain HTTP requests that are addressed to this host name, besides " \
		"localhost and numeric addresses",                                               \
		.placeholder = "NAME", .is_repeated = true

#define JSON_FLAG(type, member)                      \
	"json", FLAG_AT(type, member), &flag_switch, \
		.help = "Print the results as one JSON object instead of text"

#define TABLES_FLAG(type, member)                                                          \
	"tables", FLAG_AT(type, member), &flag_word_list, "Print these tables of results", \
		.find_choices = output_table_names

#define SPEED_FLAG(type, member)                                                   \
	"speed", FLAG_AT(type, member), &flag_speed,                               \
		"Set the line rate of each port, in Gb/s, written as 400 or 400G", \
		.initial = "400", .find_choices = speed_choices

#define MTU_FLAG(type, member)                                                                \
	"mtu", FLAG_AT(type, member), &flag_number,                                           \
		"Set the InfiniBand MTU, which is the payload of a full RoCE frame in bytes", \
		.placeholder = "BYTES", .initial = "0",                                       \
		.automatic = "the largest power of two, up to 4096, that the ports can carry"

/* With any size that OTG takes, and not only those that InfiniBand defines. */
#define ANY_MTU_FLAG(type, member) MTU_FLAG(type, member), .min = IB_MTU_MIN, .max = IB_MTU_MAX

#define NO_VLAN (-1)

#define VLAN_FLAG(type, member)                                                                   \
	"vlan", FLAG_AT(type, member), &flag_number, "Add a VLAN tag with this ID to the frames", \
		.placeholder = "ID", .initial = "-1", .automatic = "no tag", .max = 4095

#define ROUTED_FLAG(type, member)                                                               \
	"routed", FLAG_AT(type, member), &flag_switch,                                          \
		.help = "Give each emulated NIC its own subnet and gateway, for a switch that " \
			"routes between its ports"

#define RX_REORDERING_FLAG(type, member)                                                          \
	"rx-reordering", FLAG_AT(type, member), &flag_switch,                                     \
		.help = "Make receivers keep frames that arrive out of order, instead of asking " \
			"for them again. A fabric that sprays a flow over several paths needs "   \
			"this"

#define RETRIES_FLAG(type, member)                                                                 \
	"retries", FLAG_AT(type, member), &flag_number,                                            \
		"Let a queue pair (QP) retransmit this many times without progress before the QP " \
		"fails",                                                                           \
		.initial = "7", .max = 254

#define TIMEOUT_FLAG(type, member, value_kind)        \
	"timeout", FLAG_AT(type, member), value_kind, \
		"Retransmit when no acknowledgement has arrived for this long", .initial = "67ms"

/* --json, --proto-info and --proto-threshold, in a `struct output_choice`. */
extern const struct flag output_flags[];

/* --hpcc-flows and --hpcc-fct, in a `struct hpcc_files`. */
extern const struct flag hpcc_file_flags[];
