/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/pairing.h"

/* A QP that is renewed after every message has only one in flight, so several take turns. */
#define CHANNELS_PER_RENEWED_QP 4

struct planner {
	struct program program;
	const struct workload *workload;
	GArray *connections;
	uint32_t *seen; /* by peer: its latest pairing, or NO_INDEX */
	uint32_t first_of_program;
	uint64_t qp_count;
};

static int compare_connections(const void *a, const void *b)
{
	const struct connection *left = a, *right = b;

	if (left->program != right->program)
		return left->program - right->program;
	return (left->peer > right->peer) - (left->peer < right->peer);
}

uint32_t membership_find(const struct channel_index *index, const struct membership *membership,
                         uint32_t program_index, uint32_t peer)
{
	const struct connection *first = &index->connections[membership->first_connection];
	const struct connection key = {.peer = peer, .program = (uint8_t)program_index};
	const struct connection *found = bsearch(&key, first, membership->connection_count,
	                                         sizeof(key), compare_connections);

	return (uint32_t)(found - first);
}

static uint64_t count_channels(const struct workload *workload, const struct group *group,
                               uint32_t a, uint32_t b)
{
	const struct operation *operation = group->operation;
	uint64_t nics = MAX(workload->ranks[operation->members[a]].nic_count,
	                    workload->ranks[operation->members[b]].nic_count);

	if (group_shares_host(group, a, b))
		return 0;
	return nics * operation->transport.qps_per_pair *
	       (operation->transport.reuse_qps ? 1 : CHANNELS_PER_RENEWED_QP);
}

static void note_peer(struct program *program, const struct piece *piece)
{
	struct planner *planner = (struct planner *)program;
	uint32_t *seen = &planner->seen[piece->peer];

	if (*seen == NO_INDEX || *seen < planner->first_of_program) {
		uint64_t channels = count_channels(planner->workload, program->group,
		                                   program->member, piece->peer);
		struct connection connection = {
			.peer = piece->peer,
			.channel_count = (uint32_t)channels,
			.program = (uint8_t)program->index,
			.side = program->member > piece->peer,
		};

		*seen = planner->connections->len;
		g_array_append_val(planner->connections, connection);
		/* A path over the interconnect needs about as much memory as a QP. */
		planner->qp_count +=
			channels + (!channels || program->group->operation->credits.window);
	}

	struct connection *connection =
		&g_array_index(planner->connections, struct connection, *seen);

	connection->sends |= piece->action == PIECE_SEND;
	connection->receives |= piece->action != PIECE_SEND;
}

static void find_peers(struct planner *planner, struct membership *membership)
{
	struct program *program = &planner->program;

	membership->first_connection = planner->connections->len;
	program->member = membership->member;
	for (uint32_t program_index = 0; program_index < program->group->algorithm->program_count;
	     program_index++) {
		program->index = program_index;
		planner->first_of_program = planner->connections->len;
		program_outline(program);
	}
	membership->connection_count = planner->connections->len - membership->first_connection;
	if (membership->connection_count > 1)
		qsort(&g_array_index(planner->connections, struct connection,
		                     membership->first_connection),
		      membership->connection_count, sizeof(struct connection), compare_connections);
}

static bool plan_operation(struct planner *planner, struct channel_index *index, uint32_t j,
                           uint32_t max_qps, GError **error)
{
	const struct operation *operation = &planner->workload->operations[j];

	group_init(&index->groups[j], planner->workload, operation);
	planner->program.group = &index->groups[j];
	program_size(&planner->program, 0);
	index->first_membership_of_operation[j] = index->membership_count;
	for (uint32_t m = 0; m < operation->member_count; m++) {
		uint32_t *first_of_rank = &index->first_membership_of_rank[operation->members[m]];
		struct membership *membership = &index->memberships[index->membership_count];

		*membership = (struct membership){
			.operation = j, .member = m, .next_of_rank = *first_of_rank};
		*first_of_rank = index->membership_count++;
		find_peers(planner, membership);
		if (planner->qp_count > max_qps)
			return input_error(
				error,
				"workload: with %s over %u ranks it needs more than the "
				"limit of %u QPs; use fewer ranks, or fewer QPs per pair",
				index->groups[j].algorithm->name, operation->member_count, max_qps);
	}
	return true;
}

static uint32_t *new_indexes(uint32_t count)
{
	uint32_t *indexes = g_new(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		indexes[i] = NO_INDEX;
	return indexes;
}

static struct channel_index *index_new(const struct workload *workload)
{
	struct channel_index *index = g_new0(struct channel_index, 1);
	size_t memberships = 0;

	for (uint32_t j = 0; j < workload->operation_count; j++)
		memberships += workload->operations[j].member_count;
	index->operation_count = workload->operation_count;
	index->groups = g_new0(struct group, workload->operation_count);
	index->first_membership_of_operation = g_new(uint32_t, workload->operation_count);
	index->first_membership_of_rank = new_indexes(workload->rank_count);
	index->memberships = g_new(struct membership, memberships);
	return index;
}

static bool add_channel(const struct workload *workload, struct channel channel, uint32_t place,
                        struct channel_map *out, GError **error)
{
	const struct rank *a = &workload->ranks[channel.rank[0]];
	const struct rank *b = &workload->ranks[channel.rank[1]];

	channel.nic[0] = a->nics[place % a->nic_count];
	channel.nic[1] = b->nics[place % b->nic_count];
	/* Ranks on one host may share NICs, and a NIC does not send to itself. */
	if (channel.nic[0] == channel.nic[1])
		channel.nic[1] = b->nics[(place + 1) % b->nic_count];
	if (channel.nic[0] == channel.nic[1])
		channel.nic[0] = a->nics[(place + 1) % a->nic_count];
	if (channel.nic[0] == channel.nic[1])
		return input_error(error,
		                   "bindings: ranks %u and %u exchange data but have only one NIC "
		                   "between them; give each its own, or their host an interconnect",
		                   a->id, b->id);
	out->channels[out->count++] = channel;
	return true;
}

/* The lower member makes the connections, and the higher finds them. */
static bool connect_connection(const struct workload *workload, const struct membership *membership,
                               struct connection *connection, struct channel_map *out,
                               GError **error)
{
	const struct channel_index *index = out->index;
	const struct operation *operation = &workload->operations[membership->operation];

	if (connection->side == 1) {
		const struct membership *peer =
			membership_of(index, membership->operation, connection->peer);
		uint32_t twin =
			membership_find(index, peer, connection->program, membership->member);

		connection->first_channel =
			index->connections[peer->first_connection + twin].first_channel;
		return true;
	}

	struct channel data = {
		.operation = membership->operation,
		.rank = {operation->members[membership->member],
	                 operation->members[connection->peer]},
		.sends = {connection->sends, connection->receives},
	};
	struct channel control = {
		.operation = membership->operation,
		.rank = {data.rank[0], data.rank[1]},
		.sends = {connection->receives, connection->sends},
		.is_control = true,
	};

	connection->first_channel = out->count;
	for (uint32_t place = 0; place < connection->channel_count; place++)
		if (!add_channel(workload, data, place, out, error))
			return false;
	return !operation->credits.window || add_channel(workload, control, 0, out, error);
}

static bool connect_all(const struct workload *workload, struct channel_map *out, GError **error)
{
	for (uint32_t r = 0; r < out->index->membership_count; r++) {
		const struct membership *membership = &out->index->memberships[r];

		for (uint32_t p = 0; p < membership->connection_count; p++) {
			struct connection *connection =
				&out->index->connections[membership->first_connection + p];

			if (connection->channel_count &&
			    !connect_connection(workload, membership, connection, out, error))
				return false;
		}
	}
	return true;
}

bool channel_map_plan(const struct workload *workload, uint32_t max_qps, struct channel_map *out,
                      GError **error)
{
	g_autofree uint32_t *seen = new_indexes(workload->rank_count);
	struct planner planner = {
		.program.emit = note_peer,
		.workload = workload,
		.connections = g_array_new(false, false, sizeof(struct connection)),
		.seen = seen,
	};
	bool ok = true;

	*out = (struct channel_map){.index = index_new(workload)};
	for (uint32_t j = 0; ok && j < workload->operation_count; j++)
		ok = plan_operation(&planner, out->index, j, max_qps, error);
	out->index->connection_count = planner.connections->len;
	out->index->connections = (void *)g_array_free(planner.connections, false);
	if (ok) {
		out->channels = g_new(struct channel, planner.qp_count / 2);
		ok = connect_all(workload, out, error);
	}
	if (!ok)
		channel_map_clear(out);
	return ok;
}

void channel_map_clear(struct channel_map *channel_map)
{
	struct channel_index *index = channel_map->index;

	if (index) {
		for (uint32_t j = 0; j < index->operation_count; j++)
			group_clear(&index->groups[j]);
		g_free(index->groups);
		g_free(index->first_membership_of_operation);
		g_free(index->first_membership_of_rank);
		g_free(index->memberships);
		g_free(index->connections);
		g_free(index);
	}
	g_free(channel_map->channels);
	*channel_map = (struct channel_map){0};
}
