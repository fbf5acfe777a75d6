/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Who exchanges data with whom, and over which connections. */

#include "coll/connections.h"
#include "coll/program.h"

/* One member's view of one peer on one channel. */
struct pairing {
	uint32_t peer;
	uint32_t lanes;            /* data connections; 0 on the interconnect */
	uint32_t first_connection; /* of the lanes, which the control connection follows */
	uint8_t channel;
	uint8_t side; /* of the connections */
	bool sends, receives;
};

/* One rank as a member of one job. */
struct role {
	uint32_t job, member;
	uint32_t first_pairing, pairing_count; /* by channel, then by peer */
	uint32_t next_of_rank;                 /* or NO_INDEX */
};

struct connection_index {
	struct group *groups; /* of each job */
	uint32_t *first_role_of_job;
	uint32_t *first_role_of_rank;
	struct role *roles;
	struct pairing *pairings;
	uint32_t job_count, role_count, pairing_count;
};

static inline const struct role *role_of(const struct connection_index *index, uint32_t job,
                                         uint32_t member)
{
	return &index->roles[index->first_role_of_job[job] + member];
}

/* The pairing's place among those of the role, which must have it. */
uint32_t role_find(const struct connection_index *index, const struct role *role, uint32_t channel,
                   uint32_t peer);

static inline uint32_t pairing_qp(const struct pairing *pairing, uint32_t lane)
{
	return 2 * (pairing->first_connection + lane) + pairing->side;
}

static inline uint32_t pairing_control_qp(const struct pairing *pairing)
{
	return pairing_qp(pairing, pairing->lanes);
}

static inline uint64_t message_count(uint64_t bytes, uint32_t message_bytes)
{
	return work_messages(&(struct work){.bytes = bytes, .message_bytes = message_bytes});
}

/*
 * A pairing deals its messages to its lanes in turn, from one transfer into the next. These are
 * the bytes of a transfer that go the way of its message number `stripe`, which is below `lanes`.
 */
static inline uint64_t stripe_bytes(uint64_t bytes, uint32_t message_bytes, uint32_t lanes,
                                    uint32_t stripe)
{
	uint64_t whole = bytes / message_bytes, extra = whole % lanes;

	return (whole / lanes + (stripe < extra)) * message_bytes +
	       (stripe == extra ? bytes % message_bytes : 0);
}
