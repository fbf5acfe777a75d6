/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Who exchanges data with whom, and over which connections. */

#include "coll/channel_map.h"
#include "coll/program.h"

/* One member's view of one peer on one channel. */
struct connection {
	uint32_t peer;
	uint32_t channel_count; /* data connections; 0 on the interconnect */
	uint32_t first_channel; /* of the lanes, which the control connection follows */
	uint8_t program;
	uint8_t side; /* of the connections */
	bool sends, receives;
};

/* One rank as a member of one operation. */
struct membership {
	uint32_t operation, member;
	uint32_t first_connection, connection_count; /* by channel, then by peer */
	uint32_t next_of_rank;                       /* or NO_INDEX */
};

struct channel_index {
	struct group *groups; /* of each operation */
	uint32_t *first_membership_of_operation;
	uint32_t *first_membership_of_rank;
	struct membership *memberships;
	struct connection *connections;
	uint32_t operation_count, membership_count, connection_count;
};

static inline const struct membership *membership_of(const struct channel_index *index,
                                                     uint32_t operation, uint32_t member)
{
	return &index->memberships[index->first_membership_of_operation[operation] + member];
}

/* The pairing's place among those of the role, which must have it. */
uint32_t membership_find(const struct channel_index *index, const struct membership *membership,
                         uint32_t program_index, uint32_t peer);

static inline uint32_t connection_qp(const struct connection *connection, uint32_t place)
{
	return 2 * (connection->first_channel + place) + connection->side;
}

static inline uint32_t connection_control_qp(const struct connection *connection)
{
	return connection_qp(connection, connection->channel_count);
}

static inline uint64_t message_count(uint64_t bytes, uint32_t message_bytes)
{
	return work_messages(&(struct work){.bytes = bytes, .message_bytes = message_bytes});
}

/*
 * A pairing deals its messages to its lanes in turn, from one transfer into the next. These are
 * the bytes of a transfer that go the way of its message number `stripe`, which is below `lanes`.
 */
static inline uint64_t stripe_bytes(uint64_t bytes, uint32_t message_bytes, uint32_t channels,
                                    uint32_t stripe)
{
	uint64_t whole = bytes / message_bytes, extra = whole % channels;

	return (whole / channels + (stripe < extra)) * message_bytes +
	       (stripe == extra ? bytes % message_bytes : 0);
}
