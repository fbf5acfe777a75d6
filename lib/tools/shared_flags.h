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

#define CONFIG_OPERAND(type, member)                                                       \
	"config", FLAG_AT(type, member), &flag_path,                                       \
		"An OTG config: the JSON or YAML that snappi's config.serialize() writes", \
		.placeholder = "CONFIG", .is_operand = true

#define TESTBED_FLAG(type, member)                    \
	"testbed", FLAG_AT(type, member), &flag_path, \
		.help = "The testbed: DPDK ports, or the settings of the built-in fabric"

/* For a command that can do without one. */
#define OPTIONAL_TESTBED_FLAG(type, member) \
	TESTBED_FLAG(type, member), .automatic = "one built-in switch, in virtual time"

#define SET_FLAG(type, member)                                                                    \
	"set", FLAG_AT(type, member), &flag_assignment,                                           \
		"Change one value without editing a file. PATH is a place in the testbed or the " \
		"config, such as fabric.loss or layer1[0].speed, or the name of an option",       \
		.is_repeated = true

#define SEED_FLAG(type, member)                                                         \
	"seed", FLAG_AT(type, member), &flag_number, "The seed of every random choice", \
		.initial = "1", .max = INT64_MAX

#define CC_FLAG(type, member)                                                 \
	"cc", FLAG_AT(type, member), &flag_path,                              \
		"The congestion control algorithm, or the path of a plug-in", \
		.placeholder = "NAME[:PRESET]", .choices = cc_names,          \
		.automatic = "what the testbed and the config say"

#define THREADS_FLAG(type, member)                                                       \
	"threads", FLAG_AT(type, member), &flag_number,                                  \
		"How many threads run the built-in fabric; results do not depend on it", \
		.initial = "1", .min = 1, .max = MAX_THREADS

#define DURATION_FLAG(type, member)                                                            \
	"duration", FLAG_AT(type, member), &flag_duration, "Stop the traffic after this long", \
		.automatic = "no limit", .min = PS_PER_NS, .max = DURATION_MAX

#define OUT_FLAG(type, member) \
	"out", FLAG_AT(type, member), &flag_path, .help = "Keep the tables in this results file"

#define OVERWRITE_FLAG(type, member) \
	"overwrite", FLAG_AT(type, member), &flag_switch, .help = "Replace output files that exist"

#define HTML_FLAG(type, member)                    \
	"html", FLAG_AT(type, member), &flag_path, \
		.help = "Write a page of charts, which works offline"

#define HOST_NAME_FLAG(type, member)                                                           \
	"host-name", FLAG_AT(type, member), &flag_text,                                        \
		"A name, besides localhost, by which plain HTTP clients may call this server", \
		.placeholder = "NAME", .is_repeated = true

#define JSON_FLAG(type, member)                      \
	"json", FLAG_AT(type, member), &flag_switch, \
		.help = "Print one JSON object in place of text"

#define TABLES_FLAG(type, member)                                                \
	"tables", FLAG_AT(type, member), &flag_word_list, "The tables to print", \
		.find_choices = output_table_names

#define SPEED_FLAG(type, member)                                              \
	"speed", FLAG_AT(type, member), &flag_speed,                          \
		"The line rate of each port, in Gb/s, with or without the G", \
		.initial = "400", .find_choices = speed_choices

#define MTU_FLAG(type, member)                                                                 \
	"mtu", FLAG_AT(type, member), &flag_number, "The IB MTU: the payload of a full frame", \
		.placeholder = "BYTES", .initial = "0",                                        \
		.automatic = "the largest power of two up to 4096 that the devices carry"

/* With any size that OTG takes, and not only those that InfiniBand defines. */
#define ANY_MTU_FLAG(type, member) MTU_FLAG(type, member), .min = IB_MTU_MIN, .max = IB_MTU_MAX

#define NO_VLAN (-1)

#define VLAN_FLAG(type, member)                                                   \
	"vlan", FLAG_AT(type, member), &flag_number, "Tag frames with this VLAN", \
		.placeholder = "ID", .initial = "-1", .automatic = "no tag", .max = 4095

#define ROUTED_FLAG(type, member)                      \
	"routed", FLAG_AT(type, member), &flag_switch, \
		.help = "Give each NIC a subnet and a gateway of its own"

#define RX_REORDERING_FLAG(type, member)                                                       \
	"rx-reordering", FLAG_AT(type, member), &flag_switch,                                  \
		.help = "Have receivers keep frames that come early, as a fabric that sprays " \
			"needs"

#define RETRIES_FLAG(type, member)                                                                \
	"retries", FLAG_AT(type, member), &flag_number, "How often a QP retries before it fails", \
		.initial = "7", .max = 254

#define TIMEOUT_FLAG(type, member, value_kind)                                       \
	"timeout", FLAG_AT(type, member), value_kind, "The retransmission time-out", \
		.initial = "67ms"

/* --json, --proto-info and --proto-threshold, in a `struct output_choice`. */
extern const struct flag output_flags[];

/* --hpcc-flows and --hpcc-fct, in a `struct hpcc_files`. */
extern const struct flag hpcc_file_flags[];
