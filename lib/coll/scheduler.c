/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/scheduler.h"

#include "coll/link.h"
#include "coll/protocols.h"

/* A link's part in the step that is being generated. */
struct draft {
	struct link *link;
	bool sends;
};

/* One program in progress. */
struct walker {
	struct link_owner owner;
	struct program program;
	struct player *player;
	uint32_t step;
	uint32_t pending; /* transfers of the step */
	uint64_t sent;    /* transfers of the round */
};

/* One role in progress. */
struct player {
	struct scheduler *scheduler;
	const struct role *role;
	uint32_t rank;
	struct round round;
	struct timer start;
	struct walker *walkers; /* of each channel */
	uint32_t walking;
	struct link *links; /* of each pairing */
};

struct scheduler {
	struct link_context context;
	const struct connection_index *index;
	struct xpu *xpus;
	struct player *players; /* by job, then by member */
	uint32_t player_count;

	struct draft *drafts;
	uint32_t draft_count;
	bool *drafted; /* for each link of the player: its receiving, and its sending */
};

static const struct group *group_of(const struct player *player)
{
	return &player->scheduler->index->groups[player->role->job];
}

static struct link *find_link(const struct player *player, uint32_t channel, uint32_t peer)
{
	return &player->links[role_find(player->scheduler->index, player->role, channel, peer)];
}

static bool *drafted_flag(const struct player *player, struct draft draft)
{
	return &player->scheduler->drafted[2 * (draft.link - player->links) + draft.sends];
}

static struct transfer_record new_record(struct walker *walker, const struct piece *piece)
{
	const struct program *program = &walker->program;
	const struct group *group = program->group;
	uint64_t serial = walker->sent++ * group->algorithm->channels + program->channel;

	return (struct transfer_record){
		.round = walker->player->round,
		.id = serial * group->size + program->member,
		.source_rank = walker->player->rank,
		.destination_rank = group->job->members[piece->peer],
		.step = walker->step,
		.channel = program->channel,
		.first_chunk = piece->first_chunk,
		.protocols = piece->relayed ? 1 << PROTOCOL_PXN_RELAY : 0,
	};
}

static void add_piece(struct program *program, const struct piece *piece)
{
	struct walker *walker = CONTAINER_OF(program, struct walker, program);
	struct scheduler *scheduler = walker->player->scheduler;
	struct link *link = find_link(walker->player, program->channel, piece->peer);
	struct draft draft = {link, piece->action == PIECE_SEND};
	bool *drafted = drafted_flag(walker->player, draft);

	if (!*drafted) {
		*drafted = true;
		scheduler->drafts[scheduler->draft_count++] = draft;
		if (draft.sends)
			link->out.record = new_record(walker, piece);
		else
			link->in.progress.bytes = 0;
	}
	if (draft.sends) {
		link->out.record.bytes += program_piece_bytes(program, piece);
		link->out.record.chunk_count += piece->chunk_count;
	} else {
		link->in.progress.bytes += program_piece_bytes(program, piece);
	}
}

static void launch_drafts(struct walker *walker, time_ps now)
{
	struct scheduler *scheduler = walker->player->scheduler;

	for (uint32_t d = 0; d < scheduler->draft_count; d++) {
		struct draft draft = scheduler->drafts[d];

		*drafted_flag(walker->player, draft) = false;
		if (draft.sends)
			link_send(draft.link, now);
		walker->pending += draft.sends || !link_receive(draft.link, now);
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

static void transfer_done(struct link_owner *owner, time_ps now)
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

	player->walking = group->algorithm->channels;
	for (uint32_t channel = 0; channel < group->algorithm->channels; channel++) {
		struct walker *walker = &player->walkers[channel];

		program_size(&walker->program, group->job->sizes[player->round.size_index]);
		walker->step = 0;
		walker->sent = 0;
		walk(walker, now);
	}
}

/* The first player whose role is not before this one. */
static struct player *seek_player(const struct scheduler *scheduler, const struct role *role)
{
	uint32_t low = 0, high = scheduler->player_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (scheduler->players[middle].role < role)
			low = middle + 1;
		else
			high = middle;
	}
	return &scheduler->players[low];
}

struct seat {
	uint32_t role, place; /* `place` is the rank's, among the scheduler's */
};

static int compare_seats(const void *a, const void *b)
{
	const struct seat *left = a, *right = b;

	return (left->role > right->role) - (left->role < right->role);
}

static GArray *find_seats(const struct connection_index *index, const uint32_t *ranks,
                          uint32_t rank_count)
{
	GArray *seats = g_array_new(false, false, sizeof(struct seat));

	for (uint32_t place = 0; place < rank_count; place++)
		for (uint32_t role = index->first_role_of_rank[ranks[place]]; role != NO_INDEX;
		     role = index->roles[role].next_of_rank)
			g_array_append_vals(seats, &(struct seat){role, place}, 1);
	g_array_sort(seats, compare_seats);
	return seats;
}

static void player_init(struct scheduler *scheduler, struct player *player, struct seat seat)
{
	const struct role *role = &scheduler->index->roles[seat.role];
	const struct group *group = &scheduler->index->groups[role->job];

	*player = (struct player){
		.scheduler = scheduler,
		.role = role,
		.rank = group->job->members[role->member],
		.walkers = g_new(struct walker, group->algorithm->channels),
		.links = g_new(struct link, role->pairing_count),
	};
	timer_init(&scheduler->context.timers, &player->start, start_player);
	for (uint32_t channel = 0; channel < group->algorithm->channels; channel++)
		player->walkers[channel] = (struct walker){
			.owner = {&scheduler->context, group->job, &scheduler->xpus[seat.place],
		                  transfer_done},
			.program = {group, role->member, channel, .emit = add_piece},
			.player = player,
		};
	for (uint32_t p = 0; p < role->pairing_count; p++) {
		const struct pairing *pairing =
			&scheduler->index->pairings[role->first_pairing + p];

		link_init(&player->links[p], &player->walkers[pairing->channel].owner, pairing);
	}
}

static void join_interconnect(struct scheduler *scheduler, struct player *player)
{
	const struct role *role = player->role;

	for (uint32_t p = 0; p < role->pairing_count; p++) {
		const struct pairing *pairing = player->links[p].pairing;

		if (!pairing->lanes)
			player->links[p].twin =
				find_link(seek_player(scheduler, role_of(scheduler->index,
			                                                 role->job, pairing->peer)),
			                  pairing->channel, role->member);
	}
}

struct scheduler *scheduler_new(const struct workload *workload,
                                const struct connections *connections, const uint32_t *ranks,
                                uint32_t rank_count, struct qp_access *qps,
                                struct record_sink *records)
{
	struct scheduler *scheduler = g_new(struct scheduler, 1);
	g_autoptr(GArray) seats = find_seats(connections->index, ranks, rank_count);
	size_t most_links = 0;

	*scheduler = (struct scheduler){
		.context = {.connections = connections, .qps = qps, .records = records},
		.index = connections->index,
		.xpus = g_new0(struct xpu, rank_count),
		.players = g_new(struct player, seats->len + 1),
		.player_count = seats->len,
	};
	if (workload->interconnect_bps)
		scheduler->context.interconnect_rate = byte_time_at(workload->interconnect_bps);
	for (uint32_t p = 0; p < seats->len; p++) {
		struct player *player = &scheduler->players[p];

		player_init(scheduler, player, g_array_index(seats, struct seat, p));
		most_links = MAX(most_links, player->role->pairing_count);
	}
	for (uint32_t p = 0; p < seats->len; p++)
		join_interconnect(scheduler, &scheduler->players[p]);
	scheduler->drafts = g_new(struct draft, 2 * most_links);
	scheduler->drafted = g_new0(bool, 2 * most_links);
	return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
	if (!scheduler)
		return;
	for (uint32_t p = 0; p < scheduler->player_count; p++) {
		struct player *player = &scheduler->players[p];

		for (uint32_t l = 0; l < player->role->pairing_count; l++)
			link_clear(&player->links[l]);
		g_free(player->links);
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
	struct player *player = seek_player(scheduler, role_of(scheduler->index, round->job, 0));
	const struct player *end = scheduler->players + scheduler->player_count;

	for (; player < end && player->role->job == round->job; player++) {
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

		for (uint32_t l = 0; l < player->role->pairing_count; l++) {
			const struct link *link = &player->links[l];
			const struct pairing *pairing = link->pairing;
			uint32_t connections = pairing->lanes + !!link->owner->job->credits.window;

			if (pairing->lanes && qp % 2 == pairing->side &&
			    qp / 2 - pairing->first_connection < connections &&
			    (link->out.progress.active || link->in.progress.active))
				return player->walkers[pairing->channel].step;
		}
	}
	return NO_INDEX;
}
