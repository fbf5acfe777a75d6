/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a collective does, whichever algorithm does it. */

enum collective {
	COLLECTIVE_ALL_REDUCE,
	COLLECTIVE_ALL_GATHER,
	COLLECTIVE_REDUCE_SCATTER,
	COLLECTIVE_ALL_TO_ALL,
	COLLECTIVE_BROADCAST,
	COLLECTIVE_REDUCE,
	COLLECTIVE_GATHER,
	COLLECTIVE_SCATTER,
	COLLECTIVE_SEND_RECEIVE,
	COLLECTIVE_COUNT,
};

static inline const char *collective_name(enum collective collective)
{
	static const char *const names[COLLECTIVE_COUNT] = {
		[COLLECTIVE_ALL_REDUCE] = "all_reduce",
		[COLLECTIVE_ALL_GATHER] = "all_gather",
		[COLLECTIVE_REDUCE_SCATTER] = "reduce_scatter",
		[COLLECTIVE_ALL_TO_ALL] = "all_to_all",
		[COLLECTIVE_BROADCAST] = "broadcast",
		[COLLECTIVE_REDUCE] = "reduce",
		[COLLECTIVE_GATHER] = "gather",
		[COLLECTIVE_SCATTER] = "scatter",
		[COLLECTIVE_SEND_RECEIVE] = "sendrecv",
	};

	return names[collective];
}
