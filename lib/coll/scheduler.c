/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/scheduler.h"

#include "coll/protocols.h"
#include "coll/transfer.h"

/* A link's part in the step that is being generated. */
struct draft {
	struct connection_state *state;
	bool sends;
};

/* One program in progress. */
struct walker {
	struct state_owner owner;
	struct program program;
	struct player *player;
	uint32_t step;
	uint32_t pending; /* transfers of the step */
	uint64_t sent;    /* transfers of the round */
};

/* One role in progress. */
struct player {
	struct scheduler *scheduler;
	const struct membership *membership;
	uint32_t rank;
	struct round round;
	struct timer start;
	struct walker *walkers; /* of each channel */
	uint32_t walking;
	struct connection_state *states; /* of each pairing */
};

struct scheduler {
	struct state_context context;
	const struct channel_index *index;
	struct xpu *xpus;
	struct player *players; /* by operation, then by member */
	uint32_t player_count;

	struct draft *drafts;
	uint32_t draft_count;
	bool *drafted; /* for each link of the player: its receiving, and its sending */
};

static const struct group *group_of(const struct player *player)
{
	return &player->scheduler->index->groups[player->membership->operation];
}

static struct connection_state *find_state(const struct player *player, uint32_t program_index,
                                           uint32_t peer)
{
	return &player->states[membership_find(player->scheduler->index, player->membership,
	                                       program_index, peer)];
}

static bool *drafted_flag(const struct player *player, struct draft draft)
{
	return &player->scheduler->drafted[2 * (draft.state - player->states) + draft.sends];
}

static struct transfer_record new_record(struct walker *walker, const struct piece *piece)
{
	const struct program *program = &walker->program;
	const struct group *group = program->group;
	uint64_t serial = walker->sent++ * group->algorithm->program_count + program->index;

	return (struct transfer_record){
		.round = walker->player->round,
		.id = serial * group->size + program->member,
		.source_rank = walker->player->rank,
		.destination_rank = group->operation->members[piece->peer],
		.step = walker->step,
		.program = program->index,
		.first_chunk = piece->first_chunk,
		.protocols = piece->relayed ? 1 << PROTOCOL_PXN_RELAY : 0,
	};
}

static void add_piece(struct program *program, const struct piece *piece)
{
	struct walker *walker = CONTAINER_OF(program, struct walker, program);
	struct scheduler *scheduler = walker->player->scheduler;
	struct connection_state *state = find_state(walker->player, program->index, piece->peer);
	struct draft draft = {state, piece->action == PIECE_SEND};
	bool *drafted = drafted_flag(walker->player, draft);

	if (!*drafted) {
		*drafted = true;
		scheduler->drafts[scheduler->draft_count++] = draft;
		if (draft.sends)
			state->out.record = new_record(walker, piece);
		else
			state->in.progress.bytes = 0;
	}
	if (draft.sends) {
		state->out.record.bytes += program_piece_bytes(program, piece);
		state->out.record.chunk_count += piece->chunk_count;
	} else {
		state->in.progress.bytes += program_piece_bytes(program, piece);
	}
}

static void launch_drafts(struct walker *walker, time_ps now)
{
	struct scheduler *scheduler = walker->player->scheduler;

	for (uint32_t d = 0; d < scheduler->draft_count; d++) {
		struct draft draft = scheduler->drafts[d];

		*drafted_flag(walker->player, draft) = false;
		if (draft.sends)
			state_send(draft.state, now);
		walker->pending += draft.sends || !state_receive(draft.state, now);
	}
	scheduler->draft_count = 0;
}

/* Go on from the walker's step to the first that has to be waited for. */
static void walk(struct walker *walker, time_ps now)
{
	struct player *player = walker->player;
	struct record_sink *records = player->scheduler->context.records;

	for (; program_step(&walker->program, walker->step); walker->step++) {
		launch_drafts(walker, now);
		if (walker->pending)
			return;
	}
	if (--player->walking == 0)
		records->put(records, &(struct record){.kind = RECORD_RANK_DONE,
		                                       .time = now,
		                                       .rank_done = {player->round, player->rank}});
}

static void transfer_done(struct state_owner *owner, time_ps now)
{
	struct walker *walker = CONTAINER_OF(owner, struct walker, owner);

	if (--walker->pending == 0) {
		walker->step++;
		walk(walker, now);
	}
}

static void start_player(struct timer *timer, time_ps now)
{
	struct player *player = CONTAINER_OF(timer, struct player, start);
	const struct group *group = group_of(player);

	player->walking = group->algorithm->program_count;
	for (uint32_t program_index = 0; program_index < group->algorithm->program_count;
	     program_index++) {
		struct walker *walker = &player->walkers[program_index];

		program_size(&walker->program, group->operation->sizes[player->round.size_index]);
		walker->step = 0;
		walker->sent = 0;
		walk(walker, now);
	}
}

/* The first player whose role is not before this one. */
static struct player *seek_player(const struct scheduler *scheduler,
                                  const struct membership *membership)
{
	uint32_t low = 0, high = scheduler->player_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (scheduler->players[middle].membership < membership)
			low = middle + 1;
		else
			high = middle;
	}
	return &scheduler->players[low];
}

struct seat {
	uint32_t membership, place; /* `place` is the rank's, among the scheduler's */
};

static int compare_seats(const void *a, const void *b)
{
	const struct seat *left = a, *right = b;

	return (left->membership > right->membership) - (left->membership < right->membership);
}

static GArray *find_seats(const struct channel_index *index, const uint32_t *ranks,
                          uint32_t rank_count)
{
	GArray *seats = g_array_new(false, false, sizeof(struct seat));

	for (uint32_t place = 0; place < rank_count; place++)
		for (uint32_t membership = index->first_membership_of_rank[ranks[place]];
		     membership != NO_INDEX;
		     membership = index->memberships[membership].next_of_rank)
			g_array_append_vals(seats, &(struct seat){membership, place}, 1);
	g_array_sort(seats, compare_seats);
	return seats;
}

static void player_init(struct scheduler *scheduler, struct player *player, struct seat seat)
{
	const struct membership *membership = &scheduler->index->memberships[seat.membership];
	const struct group *group = &scheduler->index->groups[membership->operation];

	*player = (struct player){
		.scheduler = scheduler,
		.membership = membership,
		.rank = group->operation->members[membership->member],
		.walkers = g_new(struct walker, group->algorithm->program_count),
		.states = g_new(struct connection_state, membership->connection_count),
	};
	timer_init(&scheduler->context.timers, &player->start, start_player);
	for (uint32_t program_index = 0; program_index < group->algorithm->program_count;
	     program_index++)
		player->walkers[program_index] = (struct walker){
			.owner = {&scheduler->context, group->operation,
		                  &scheduler->xpus[seat.place], transfer_done},
			.program = {group, membership->member, program_index, .emit = add_piece},
			.player = player,
		};
	for (uint32_t p = 0; p < membership->connection_count; p++) {
		const struct connection *connection =
			&scheduler->index->connections[membership->first_connection + p];

		state_init(&player->states[p], &player->walkers[connection->program].owner,
		           connection);
	}
}

static void join_interconnect(struct scheduler *scheduler, struct player *player)
{
	const struct membership *membership = player->membership;

	for (uint32_t p = 0; p < membership->connection_count; p++) {
		const struct connection *connection = player->states[p].connection;

		if (!connection->channel_count)
			player->states[p].twin = find_state(
				seek_player(scheduler,
			                    membership_of(scheduler->index, membership->operation,
			                                  connection->peer)),
				connection->program, membership->member);
	}
}

struct scheduler *scheduler_new(const struct workload *workload,
                                const struct channel_map *channel_map, const uint32_t *ranks,
                                uint32_t rank_count, struct qp_access *qps,
                                struct record_sink *records)
{
	struct scheduler *scheduler = g_new(struct scheduler, 1);
	g_autoptr(GArray) seats = find_seats(channel_map->index, ranks, rank_count);
	size_t most_states = 0;

	*scheduler = (struct scheduler){
		.context = {.channel_map = channel_map, .qps = qps, .records = records},
		.index = channel_map->index,
		.xpus = g_new0(struct xpu, rank_count),
		.players = g_new(struct player, seats->len + 1),
		.player_count = seats->len,
	};
	if (workload->interconnect_bps)
		scheduler->context.interconnect_rate = byte_time_at(workload->interconnect_bps);
	for (uint32_t p = 0; p < seats->len; p++) {
		struct player *player = &scheduler->players[p];

		player_init(scheduler, player, g_array_index(seats, struct seat, p));
		most_states = MAX(most_states, player->membership->connection_count);
	}
	for (uint32_t p = 0; p < seats->len; p++)
		join_interconnect(scheduler, &scheduler->players[p]);
	scheduler->drafts = g_new(struct draft, 2 * most_states);
	scheduler->drafted = g_new0(bool, 2 * most_states);
	return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
	if (!scheduler)
		return;
	for (uint32_t p = 0; p < scheduler->player_count; p++) {
		struct player *player = &scheduler->players[p];

		for (uint32_t l = 0; l < player->membership->connection_count; l++)
			state_clear(&player->states[l]);
		g_free(player->states);
		g_free(player->walkers);
	}
	heap_clear(&scheduler->context.timers);
	g_free(scheduler->players);
	g_free(scheduler->xpus);
	g_free(scheduler->drafts);
	g_free(scheduler->drafted);
	g_free(scheduler);
}

void scheduler_start(struct scheduler *scheduler, const struct round *round, time_ps start)
{
	struct player *player =
		seek_player(scheduler, membership_of(scheduler->index, round->operation, 0));
	const struct player *end = scheduler->players + scheduler->player_count;

	for (; player < end && player->membership->operation == round->operation; player++) {
		player->round = *round;
		timer_set(&scheduler->context.timers, &player->start, start);
	}
}

void scheduler_stop(struct scheduler *scheduler)
{
	scheduler->context.stopped = true;
}

void scheduler_advance(struct scheduler *scheduler, time_ps now)
{
	for (time_ps due; (due = scheduler_deadline(scheduler)) <= now && due != TIME_NEVER;)
		timer_fire_first(&scheduler->context.timers);
}

time_ps scheduler_deadline(const struct scheduler *scheduler)
{
	return scheduler->context.stopped ? TIME_NEVER : heap_earliest(&scheduler->context.timers);
}

uint32_t scheduler_step_of(const struct scheduler *scheduler, uint32_t qp)
{
	for (uint32_t p = 0; p < scheduler->player_count; p++) {
		const struct player *player = &scheduler->players[p];

		for (uint32_t l = 0; l < player->membership->connection_count; l++) {
			const struct connection_state *state = &player->states[l];
			const struct connection *connection = state->connection;
			uint32_t channel_map = connection->channel_count +
			                       !!state->owner->operation->credits.window;

			if (connection->channel_count && qp % 2 == connection->side &&
			    qp / 2 - connection->first_channel < channel_map &&
			    (state->out.progress.active || state->in.progress.active))
				return player->walkers[connection->program].step;
		}
	}
	return NO_INDEX;
}
