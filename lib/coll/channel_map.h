/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Who exchanges data with whom. Two members of a communicator have a connection for each program
 * that joins them. On the network, a connection has one or more channels, each a pair of QPs.
 */

#include "base/error.h"
#include "coll/workload.h"

/* Sends and receives have connections of their own, so that they need not wait for collectives. */
#define POINT_TO_POINT_PROGRAM MAX_PROGRAMS

/* Channel c has the QPs 2c (side 0) and 2c + 1 (side 1). */
struct channel {
	uint32_t communicator;
	uint32_t rank[2];
	uint32_t nic[2];
	bool sends[2];
	bool is_control : 1; /* carries credits, not data */
	bool is_first : 1;   /* of its connection's */
	uint8_t program;
};

/* As one of its two members sees it. */
struct connection {
	uint32_t peer;
	uint32_t channel_count; /* for data; 0 on the interconnect */
	uint32_t first_channel; /* the control channel, if there is one, follows the last */
	uint8_t program;
	uint8_t side; /* of the channels */
	bool sends, receives;
};

/* One rank as a member of one communicator. */
struct membership {
	uint32_t communicator, member, rank;
	uint32_t first_connection, connection_count; /* by program, then by peer */
};

struct channel_map {
	const struct workload *workload;
	struct group *groups;           /* of each operation */
	struct buckets operations;      /* of each communicator */
	struct membership *memberships; /* by communicator, then by member */
	struct buckets of_rank;         /* memberships */
	struct connection *connections;
	struct channel *channels;
	uint32_t membership_count, connection_count, channel_count;
	/* Of each communicator, and one past the last. */
	uint32_t *first_membership, *first_channel;
};

/* Fails, before it allocates them, if the QPs would be more than `max_qps`. */
bool channel_map_plan(const struct workload *workload, uint32_t max_qps, struct channel_map *map,
                      GError **error);
void channel_map_clear(struct channel_map *map);

static inline const struct membership *membership_of(const struct channel_map *map,
                                                     uint32_t communicator, uint32_t member)
{
	return &map->memberships[map->first_membership[communicator] + member];
}

struct qp_range {
	uint32_t first, end;
};

/* The QPs whose counters are the operation's. A job's step has all of them. */
static inline struct qp_range operation_qps(const struct channel_map *map,
                                            const struct operation *operation)
{
	const uint32_t *channels = &map->first_channel[operation->communicator];

	return map->workload->job ? (struct qp_range){0, 2 * map->channel_count}
	                          : (struct qp_range){2 * channels[0], 2 * channels[1]};
}

/* The rank must be a member. */
const struct membership *membership_of_rank(const struct channel_map *map, uint32_t communicator,
                                            uint32_t rank);

/* The place, among the membership's, of a connection that it has. */
uint32_t membership_find(const struct channel_map *map, const struct membership *membership,
                         uint32_t program, uint32_t peer);

/* Calls `visit` for each QP at the member's own end. */
void membership_visit_qps(const struct channel_map *map, const struct membership *membership,
                          void (*visit)(void *context, uint32_t qp), void *context);

/* Which of a pair's connections carries the pieces of this program. */
static inline uint32_t program_connection(const struct program *program)
{
	return program->group->pairs ? POINT_TO_POINT_PROGRAM : program->index;
}

static inline uint32_t connection_qp(const struct connection *connection, uint32_t place)
{
	return 2 * (connection->first_channel + place) + connection->side;
}

static inline uint32_t connection_control_qp(const struct connection *connection)
{
	return connection_qp(connection, connection->channel_count);
}
