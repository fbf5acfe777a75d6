/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns a member's collectives, sends and receives into transfers. */

#include "coll/member.h"

#include "coll/protocols.h"

#define PREFETCHED_CONNECTIONS 2

struct connection_state *member_connection(struct member *member, uint32_t program, uint32_t peer)
{
	return &member->connections[membership_find(member->owner.context->channel_map,
	                                            member->membership, program, peer)];
}

static uint32_t number_of_transfer(const struct member *member,
                                   const struct connection_state *state, bool sends)
{
	return 2 * (uint32_t)(state - member->connections) + sends;
}

struct node_queue *member_queue(struct member *member, const struct node *node)
{
	if (node->kind == NODE_COLLECTIVE)
		return &member->collectives;
	if (!member->peer_queues)
		member->peer_queues =
			g_new0(struct node_queue, 2 * (size_t)member->membership->connection_count);

	const struct connection_state *state =
		member_connection(member, POINT_TO_POINT_PROGRAM, node->peer);

	return &member->peer_queues[number_of_transfer(member, state, node->kind == NODE_SEND)];
}

static void describe_step(const struct transfer_waiter *waiter, uint32_t serial,
                          struct transfer_record *record)
{
	const struct program_run *run = CONTAINER_OF(waiter, struct program_run, waiter);
	const struct program *program = &run->program;

	record->round = run->member->collectives.head->round;
	record->id = (run->sent + serial) * program->group->program_count + program->index;
	record->step = run->step;
	record->program = program->index;
}

static void describe_node(const struct transfer_waiter *waiter, uint32_t serial G_GNUC_UNUSED,
                          struct transfer_record *record)
{
	const struct node *node = CONTAINER_OF(waiter, struct node, waiter);

	record->round = node->round;
	record->id = node->ordinal;
}

static void add_piece(struct program *program, const struct piece *piece)
{
	struct program_run *run = CONTAINER_OF(program, struct program_run, program);
	struct member *member = run->member;
	struct connection_state *state = member_connection(member, program->index, piece->peer);
	bool sends = piece->action == PIECE_SEND;
	uint32_t number = number_of_transfer(member, state, sends);

	if (!member->in_step[number]) {
		member->in_step[number] = true;
		member->step_transfers[member->step_transfer_count++] = number;
		if (sends)
			state->details = (struct send_details){
				.serial = run->sends++,
				.first_chunk = piece->first_chunk,
				.protocols = piece->relayed ? 1 << PROTOCOL_PXN_RELAY : 0};
	}
	(sends ? &state->out : &state->in)->bytes += program_piece_bytes(program, piece);
	if (sends)
		state->details.chunk_count += piece->chunk_count;
}

static void launch_step(struct program_run *run, time_ps now)
{
	struct member *member = run->member;

	for (uint32_t i = 0; i < member->step_transfer_count; i++) {
		uint32_t number = member->step_transfers[i];
		struct connection_state *state = &member->connections[number / 2];

		member->in_step[number] = false;
		if (number % 2) {
			connection_send(state, &run->waiter, now);
			run->pending++;
		} else {
			run->pending += !connection_receive(state, &run->waiter, now);
		}
	}
	member->step_transfer_count = 0;
}

/* Go on to the first step that has to be waited for. True if that ends the collective. */
static bool run_steps(struct program_run *run, time_ps now)
{
	for (; program_step(&run->program, run->step); run->step++) {
		launch_step(run, now);
		if (run->pending)
			return false;
	}
	return --run->member->programs_running == 0;
}

static void transfer_done(struct transfer_waiter *waiter, time_ps now)
{
	struct program_run *run = CONTAINER_OF(waiter, struct program_run, waiter);
	struct node *node = run->member->collectives.head;

	if (--run->pending)
		return;
	run->step++;
	run->sent += run->sends;
	run->sends = 0;
	if (run_steps(run, now))
		node->waiter.done(&node->waiter, now);
}

static bool run_collective(struct member *member, const struct node *node, time_ps now)
{
	const struct group *group =
		&member->owner.context->channel_map->groups[node->round.operation];
	bool ended = false;

	if (member->run_count < group->program_count) {
		member->run_count = group->program_count;
		member->runs = g_renew(struct program_run, member->runs, member->run_count);
	}
	member->programs_running = group->program_count;
	for (uint32_t i = 0; i < group->program_count; i++) {
		struct program_run *run = &member->runs[i];

		*run = (struct program_run){
			.waiter = {transfer_done, describe_step},
			.program = {group, member->membership->member, i, .emit = add_piece},
			.member = member,
		};
		program_size(&run->program, node->bytes);
		ended = run_steps(run, now);
	}
	return ended;
}

bool member_run(struct member *member, struct node *node, time_ps now)
{
	if (node->kind == NODE_COLLECTIVE)
		return run_collective(member, node, now);

	struct connection_state *state =
		member_connection(member, POINT_TO_POINT_PROGRAM, node->peer);

	if (node->kind == NODE_RECEIVE) {
		state->in.bytes = node->bytes;
		return connection_receive(state, &node->waiter, now);
	}
	node->waiter.describe = describe_node;
	state->out.bytes = node->bytes;
	state->details = (struct send_details){.chunk_count = 1};
	connection_send(state, &node->waiter, now);
	return false;
}

struct member *member_new(struct transfer_context *context, const struct membership *membership,
                          struct xpu *xpu)
{
	const struct channel_map *map = context->channel_map;
	uint32_t count = membership->connection_count;
	struct member *member = g_malloc0(sizeof(*member) + count * sizeof(*member->connections));

	member->owner = (struct connection_owner){
		context, &map->workload->communicators[membership->communicator], xpu,
		membership->member};
	member->membership = membership;
	member->step_transfers = g_new(uint32_t, 2 * (size_t)count);
	member->in_step = g_new0(uint8_t, 2 * (size_t)count);
	for (uint32_t i = 0; i < count; i++)
		connection_init(&member->connections[i], &member->owner,
		                &map->connections[membership->first_connection + i]);
	return member;
}

void member_prefetch(const struct member *member, unsigned pass)
{
	if (pass == 0) {
		prefetch_bytes(member, sizeof(*member) + PREFETCHED_CONNECTIONS *
		                                                 sizeof(*member->connections));
	} else if (pass == 1) {
		prefetch(member->membership);
		prefetch(member->step_transfers);
		prefetch(member->in_step);
		prefetch_bytes(member->runs, sizeof(*member->runs));
		if (member->collectives.head)
			prefetch(&member->collectives.head->round);
	} else {
		const struct channel_map *map = member->owner.context->channel_map;

		prefetch(&map->connections[member->membership->first_connection]);
	}
}

void member_free(struct member *member)
{
	for (uint32_t i = 0; i < member->membership->connection_count; i++)
		connection_clear(&member->connections[i]);
	g_slist_free_full(member->early_openings, g_free);
	g_free(member->runs);
	g_free(member->step_transfers);
	g_free(member->in_step);
	g_free(member->peer_queues);
	g_free(member);
}
