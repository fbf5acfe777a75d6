/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Reads one rank's file of a Chakra trace, a node at a time. */

#include "workload/replay/groups.h"
#include "workload/replay/settings.h"

#define CHAKRA_MAX_MESSAGE_MIB 16
#define STG_ELEMENT_BYTES 2 /* bf16 */

/* What the files of a trace share. */
struct chakra_reading {
	const struct replay *replay;
	struct process_groups *groups;
	uint32_t file_count;

	/* What they were found to hold. */
	bool counts_elements, has_flops;
	uint64_t nodes, unknown_nodes;
};

/* A new trace, which is in order. Its sends and receives are all on GROUP_OF_ALL. */
struct trace *chakra_read_rank(struct chakra_reading *reading, const char *path, uint32_t rank,
                               GError **error);
