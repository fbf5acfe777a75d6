/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns a member's collectives, sends and receives into transfers. */

#include "coll/member.h"

#include "coll/protocols.h"

struct peer *member_peer(struct member *member, uint32_t program, uint32_t peer)
{
	return &member->peers[membership_find(member->owner.context->channel_map,
	                                      member->membership, program, peer)];
}

/* `serial` tells the transfer from the member's others in the round. */
static struct transfer_record new_record(const struct member *member, const struct node *node,
                                         uint32_t peer, uint64_t serial)
{
	const struct communicator *communicator = member->owner.communicator;

	return (struct transfer_record){
		.round = node->round,
		.id = serial * communicator->member_count + member->membership->member,
		.source_rank = member->membership->rank,
		.destination_rank = communicator->members[peer],
	};
}

static void add_send(struct program_run *run, struct peer *peer, const struct piece *piece)
{
	const struct program *program = &run->program;
	struct transfer_record *record = &peer->state.out.record;

	if (!peer->will_send) {
		*record = new_record(run->member, run->member->collectives.head, piece->peer,
		                     run->sent++ * program->group->program_count + program->index);
		record->step = run->step;
		record->program = program->index;
		record->first_chunk = piece->first_chunk;
		record->protocols = piece->relayed ? 1 << PROTOCOL_PXN_RELAY : 0;
	}
	record->bytes += program_piece_bytes(program, piece);
	record->chunk_count += piece->chunk_count;
}

static void add_piece(struct program *program, const struct piece *piece)
{
	struct program_run *run = CONTAINER_OF(program, struct program_run, program);
	struct member *member = run->member;
	struct peer *peer = member_peer(member, program->index, piece->peer);
	bool sends = piece->action == PIECE_SEND,
	     *listed = sends ? &peer->will_send : &peer->will_receive;

	if (sends)
		add_send(run, peer, piece);
	else
		peer->bytes_to_receive += program_piece_bytes(program, piece);
	if (!*listed)
		member->step_transfers[member->step_transfer_count++] =
			2 * (uint32_t)(peer - member->peers) + sends;
	*listed = true;
}

static void launch_step(struct program_run *run, time_ps now)
{
	struct member *member = run->member;

	for (uint32_t i = 0; i < member->step_transfer_count; i++) {
		struct peer *peer = &member->peers[member->step_transfers[i] / 2];

		if (member->step_transfers[i] % 2) {
			connection_send(&peer->state, &run->waiter, now);
			run->pending++;
			peer->will_send = false;
		} else {
			run->pending += !connection_receive(&peer->state, peer->bytes_to_receive,
			                                    &run->waiter, now);
			peer->bytes_to_receive = 0;
			peer->will_receive = false;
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
			.waiter = {transfer_done},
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
		&member_peer(member, POINT_TO_POINT_PROGRAM, node->peer)->state;

	if (node->kind == NODE_RECEIVE)
		return connection_receive(state, node->bytes, &node->waiter, now);
	state->out.record = new_record(member, node, node->peer, node->ordinal);
	state->out.record.bytes = node->bytes;
	state->out.record.chunk_count = 1;
	connection_send(state, &node->waiter, now);
	return false;
}

struct member *member_new(struct transfer_context *context, const struct membership *membership,
                          struct xpu *xpu)
{
	const struct channel_map *map = context->channel_map;
	uint32_t count = membership->connection_count;
	struct member *member = g_malloc0(sizeof(*member) + count * sizeof(*member->peers));

	member->owner = (struct connection_owner){
		context, &map->workload->communicators[membership->communicator], xpu};
	member->membership = membership;
	member->step_transfers = g_new(uint32_t, 2 * (size_t)count);
	for (uint32_t i = 0; i < count; i++)
		connection_init(&member->peers[i].state, &member->owner,
		                &map->connections[membership->first_connection + i]);
	return member;
}

void member_free(struct member *member)
{
	for (uint32_t i = 0; i < member->membership->connection_count; i++)
		connection_clear(&member->peers[i].state);
	g_slist_free_full(member->early_openings, g_free);
	g_free(member->runs);
	g_free(member->step_transfers);
	g_free(member);
}
