/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All-reduce in three phases. The buffer has a slice for each ring, and in each host the ring's
 * member owns that slice. The host reduces each slice at its owner in one step, the owners
 * all-reduce it round their ring, and in one more step they copy it to the rest of their hosts.
 */

#include "coll/algorithms/ring.h"
#include "coll/algorithms/steps.h"

uint32_t hierarchical_chunks(const struct group *group, uint64_t bytes)
{
	(void)bytes;
	return group->rings.count * group->hosts.count;
}

/* The first chunk of the member's own slice; NO_INDEX if no ring passes through the member. */
static uint32_t own_slice(const struct program *program)
{
	const struct group *group = program->group;
	uint32_t position = group->rings.position[program->member];

	for (uint32_t first = 0; first < program->chunks; first += group->hosts.count)
		if (group->rings.order[first + position] == program->member)
			return first;
	return NO_INDEX;
}

static struct ring ring_of_slice(const struct program *program, uint32_t slice)
{
	const struct rings *rings = &program->group->rings;
	const uint32_t *order = &rings->order[slice];
	uint32_t size = program->group->hosts.count, at = rings->position[program->member];

	return (struct ring){size,  at,  order[(at + 1) % size], order[(at ?: size) - 1],
	                     slice, NULL};
}

static void exchange_in_host(struct program *program, bool reducing)
{
	const struct group *group = program->group;
	uint32_t self = program->member;
	struct host host = group_host(group, group->host_of[self]);
	uint32_t length = group->hosts.count, own = own_slice(program);

	for (uint32_t slice = 0; slice < program->chunks; slice += length)
		if (slice != own)
			move_chunks(program, reducing ? PIECE_SEND : PIECE_COPY,
			            group->rings.order[slice + group->rings.position[self]], slice,
			            length);
	for (uint32_t i = 0; own != NO_INDEX && i < host.size; i++)
		if (host.members[i] != self)
			move_chunks(program, reducing ? PIECE_REDUCE : PIECE_SEND, host.members[i],
			            own, length);
}

bool hierarchical_step(struct program *program, uint32_t step)
{
	uint32_t last = 2 * program->group->hosts.count - 1, slice = own_slice(program);

	if (step == 0 || step == last)
		exchange_in_host(program, step == 0);
	else if (step < last && slice != NO_INDEX)
		ring_take_turn(program, ring_of_slice(program, slice), step - 1);
	return step <= last;
}

void hierarchical_outline(struct program *program)
{
	uint32_t slice = own_slice(program);

	exchange_in_host(program, true);
	exchange_in_host(program, false);
	if (slice != NO_INDEX) {
		ring_outline_reducing(program, ring_of_slice(program, slice));
		ring_outline_copying(program, ring_of_slice(program, slice));
	}
}
