/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/channel_map.h"

#include "base/compiler.h"
#include "coll/group.h"

/* A QP that is renewed after every message has only one in flight, so several take turns. */
#define CHANNELS_PER_RENEWED_QP 4

struct planner {
	struct program program;
	struct channel_map *map;
	const struct communicator *communicator;
	GArray *connections;
	/* For each peer and program, the latest connection plus one. */
	uint32_t (*latest)[POINT_TO_POINT_PROGRAM + 1];
	uint32_t first_of_member;
	uint64_t qp_count;
};

static int compare_connections(const void *a, const void *b)
{
	const struct connection *left = a, *right = b;

	if (left->program != right->program)
		return left->program - right->program;
	return (left->peer > right->peer) - (left->peer < right->peer);
}

uint32_t membership_find(const struct channel_map *map, const struct membership *membership,
                         uint32_t program, uint32_t peer)
{
	const struct connection *first = &map->connections[membership->first_connection];
	const struct connection key = {.peer = peer, .program = (uint8_t)program};
	const struct connection *found = bsearch(&key, first, membership->connection_count,
	                                         sizeof(key), compare_connections);

	return (uint32_t)(found - first);
}

/* A communicator's memberships lie side by side, and only one of them is the rank's. */
static int compare_with_range(const void *range, const void *membership)
{
	const uint32_t *bounds = range, index = *(const uint32_t *)membership;

	return (index < bounds[0]) - (index >= bounds[1]);
}

const struct membership *membership_of_rank(const struct channel_map *map, uint32_t communicator,
                                            uint32_t rank)
{
	const uint32_t *found =
		bsearch(&map->first_membership[communicator], bucket_items(&map->of_rank, rank),
	                bucket_size(&map->of_rank, rank), sizeof(*found), compare_with_range);

	return &map->memberships[*found];
}

void membership_visit_qps(const struct channel_map *map, const struct membership *membership,
                          void (*visit)(void *context, uint32_t qp), void *context)
{
	bool has_control = map->workload->communicators[membership->communicator].credits.window;

	for (uint32_t i = 0; i < membership->connection_count; i++) {
		const struct connection *connection =
			&map->connections[membership->first_connection + i];

		for (uint32_t place = 0;
		     connection->channel_count && place < connection->channel_count + has_control;
		     place++)
			visit(context, connection_qp(connection, place));
	}
}

static uint64_t count_channels(const struct planner *planner, uint32_t a, uint32_t b)
{
	const struct communicator *communicator = planner->communicator;
	const struct rank *ranks = planner->map->workload->ranks;
	uint64_t nics = MAX(ranks[communicator->members[a]].nic_count,
	                    ranks[communicator->members[b]].nic_count);

	if (group_shares_host(planner->program.group, a, b))
		return 0;
	return nics * communicator->transport.qps_per_pair *
	       (communicator->transport.reuse_qps ? 1 : CHANNELS_PER_RENEWED_QP);
}

static void note_peer(struct program *program, const struct piece *piece)
{
	struct planner *planner = CONTAINER_OF(program, struct planner, program);
	uint32_t *latest = &planner->latest[piece->peer][program_connection(program)];

	if (*latest <= planner->first_of_member) {
		uint64_t channels = count_channels(planner, program->member, piece->peer);
		struct connection connection = {
			.peer = piece->peer,
			.channel_count = (uint32_t)channels,
			.program = (uint8_t)program_connection(program),
			.side = program->member > piece->peer,
		};

		g_array_append_val(planner->connections, connection);
		*latest = planner->connections->len;
		/* A path over the interconnect needs about as much memory as a QP. */
		planner->qp_count +=
			channels + (!channels || planner->communicator->credits.window);
	}

	struct connection *connection =
		&g_array_index(planner->connections, struct connection, *latest - 1);

	connection->sends |= piece->action == PIECE_SEND;
	connection->receives |= piece->action != PIECE_SEND;
}

static void find_peers(struct planner *planner, struct membership *membership)
{
	const struct buckets *operations = &planner->map->operations;
	struct program *program = &planner->program;

	membership->first_connection = planner->first_of_member = planner->connections->len;
	program->member = membership->member;
	for (uint32_t i = 0; i < bucket_size(operations, membership->communicator); i++) {
		program->group =
			&planner->map
				 ->groups[bucket_items(operations, membership->communicator)[i]];
		program_size(program, 0);
		for (program->index = 0; program->index < program->group->program_count;
		     program->index++)
			program_outline(program);
	}
	membership->connection_count = planner->connections->len - membership->first_connection;
	if (membership->connection_count > 1)
		qsort(&g_array_index(planner->connections, struct connection,
		                     membership->first_connection),
		      membership->connection_count, sizeof(struct connection), compare_connections);
}

static bool plan_connections(struct planner *planner, uint32_t max_qps, GError **error)
{
	struct channel_map *map = planner->map;

	for (uint32_t i = 0; i < map->membership_count; i++) {
		planner->communicator =
			&map->workload->communicators[map->memberships[i].communicator];
		find_peers(planner, &map->memberships[i]);
		if (planner->qp_count > max_qps)
			return input_error(
				error,
				"workload: %s over %u ranks takes the run above the "
				"limit of %u QPs; use fewer ranks, or fewer QPs per pair",
				planner->program.group->algorithm->name,
				planner->communicator->member_count, max_qps);
	}
	return true;
}

static bool add_channel(struct channel_map *map, struct channel channel, uint32_t place,
                        GError **error)
{
	const struct rank *a = &map->workload->ranks[channel.rank[0]];
	const struct rank *b = &map->workload->ranks[channel.rank[1]];

	channel.is_first = place == 0;
	channel.nic[0] = a->nics[place % a->nic_count];
	channel.nic[1] = b->nics[place % b->nic_count];
	/* Ranks on one host may share NICs, and a NIC does not send to itself. */
	if (channel.nic[0] == channel.nic[1])
		channel.nic[1] = b->nics[(place + 1) % b->nic_count];
	if (channel.nic[0] == channel.nic[1])
		channel.nic[0] = a->nics[(place + 1) % a->nic_count];
	if (channel.nic[0] == channel.nic[1])
		return input_error(
			error,
			"bindings: ranks %u and %u exchange data, but share their only NIC; give "
			"each rank a NIC of its own, or give their host an interconnect",
			a->id, b->id);
	map->channels[map->channel_count++] = channel;
	return true;
}

/* The lower member makes the channels, and the higher finds them. */
static bool add_channels(struct channel_map *map, const struct membership *own,
                         struct connection *connection, GError **error)
{
	const struct membership *peer = membership_of(map, own->communicator, connection->peer);

	if (connection->side == 1) {
		uint32_t twin = membership_find(map, peer, connection->program, own->member);

		connection->first_channel =
			map->connections[peer->first_connection + twin].first_channel;
		return true;
	}

	struct channel data = {
		.communicator = own->communicator,
		.rank = {own->rank, peer->rank},
		.sends = {connection->sends, connection->receives},
		.program = connection->program,
	};
	struct channel control = data;

	control.sends[0] = connection->receives;
	control.sends[1] = connection->sends;
	control.is_control = true;
	connection->first_channel = map->channel_count;
	for (uint32_t place = 0; place < connection->channel_count; place++)
		if (!add_channel(map, data, place, error))
			return false;
	return !map->workload->communicators[own->communicator].credits.window ||
	       add_channel(map, control, 0, error);
}

static bool plan_channels(struct channel_map *map, GError **error)
{
	for (uint32_t m = 0; m < map->membership_count; m++) {
		const struct membership *membership = &map->memberships[m];

		for (uint32_t i = 0; i < membership->connection_count; i++) {
			struct connection *connection =
				&map->connections[membership->first_connection + i];

			if (connection->channel_count &&
			    !add_channels(map, membership, connection, error))
				return false;
		}
		map->first_channel[membership->communicator + 1] = map->channel_count;
	}
	return true;
}

static uint32_t communicator_key(const void *operations, uint32_t operation)
{
	return ((const struct operation *)operations)[operation].communicator;
}

static uint32_t rank_key(const void *memberships, uint32_t membership)
{
	return ((const struct membership *)memberships)[membership].rank;
}

static void add_memberships(struct channel_map *map)
{
	const struct workload *workload = map->workload;

	for (uint32_t c = 0; c < workload->communicator_count; c++)
		map->first_membership[c + 1] = map->membership_count +=
			workload->communicators[c].member_count;
	map->memberships = g_new(struct membership, map->membership_count);
	for (uint32_t c = 0; c < workload->communicator_count; c++)
		for (uint32_t m = 0; m < workload->communicators[c].member_count; m++)
			map->memberships[map->first_membership[c] + m] =
				(struct membership){.communicator = c,
			                            .member = m,
			                            .rank = workload->communicators[c].members[m]};
	map->of_rank = buckets_fill(workload->rank_count, map->membership_count, rank_key,
	                            map->memberships);
}

bool channel_map_plan(const struct workload *workload, uint32_t max_qps, struct channel_map *map,
                      GError **error)
{
	*map = (struct channel_map){
		.workload = workload,
		.groups = g_new(struct group, workload->operation_count),
		.operations = buckets_fill(workload->communicator_count, workload->operation_count,
	                                   communicator_key, workload->operations),
		.first_membership = g_new0(uint32_t, workload->communicator_count + 1),
		.first_channel = g_new0(uint32_t, workload->communicator_count + 1),
	};
	for (uint32_t i = 0; i < workload->operation_count; i++)
		group_init(&map->groups[i], workload, &workload->operations[i],
		           communicator_of(workload, &workload->operations[i])->members);
	add_memberships(map);

	struct planner planner = {
		.program.emit = note_peer,
		.map = map,
		.connections = g_array_new(false, false, sizeof(struct connection)),
		.latest = g_malloc0_n(workload->rank_count, sizeof(*planner.latest)),
	};
	bool ok = plan_connections(&planner, max_qps, error);

	g_free(planner.latest);
	map->connection_count = planner.connections->len;
	map->connections = (void *)g_array_free(planner.connections, false);
	if (ok) {
		map->channels = g_new(struct channel, planner.qp_count / 2);
		ok = plan_channels(map, error);
	}
	if (!ok)
		channel_map_clear(map);
	return ok;
}

void channel_map_clear(struct channel_map *map)
{
	for (uint32_t i = 0; map->groups && i < map->workload->operation_count; i++)
		group_clear(&map->groups[i]);
	g_free(map->groups);
	buckets_clear(&map->operations);
	buckets_clear(&map->of_rank);
	g_free(map->memberships);
	g_free(map->connections);
	g_free(map->channels);
	g_free(map->first_membership);
	g_free(map->first_channel);
	*map = (struct channel_map){0};
}
