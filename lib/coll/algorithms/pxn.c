/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All-to-all for rail fabrics. A chunk first crosses its host's interconnect to the member on the
 * destination's rail, which sends all the host's chunks for that destination as one transfer.
 *
 * Step s sends the batches for the host s ahead, while it collects those for the next. The last
 * step collects for the host itself, which is the exchange among its own members.
 */

#include "coll/algorithms/steps.h"

static struct host host_ahead(const struct program *program, uint32_t distance)
{
	const struct group *group = program->group;

	return group_host(group, (group->host_of[program->member] + distance) % group->hosts.count);
}

/* How many of the host's members are on lower rails than this. */
static uint32_t members_below(const struct group *group, struct host host, uint64_t rail)
{
	uint32_t low = 0, high = host.size;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (group->rail_of[host.members[middle]] < rail)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Those of the host's members that are on the rail of `member`, which may be of another host. */
static struct host on_rail_of(const struct group *group, struct host host, uint32_t member)
{
	uint64_t rail = group->rail_of[member];
	uint32_t first = members_below(group, host, rail);

	return (struct host){host.members + first, members_below(group, host, rail + 1) - first};
}

/* Gives each member of `target` in turn the member of `source` that sends to it. */
struct relays {
	const struct group *group;
	struct host source, target;
	uint32_t destination; /* the latest member of `target` */
	uint32_t place, spare;
};

/*
 * Members that share a rail take turns. A rail that `source` lacks goes to a member whose own rail
 * `target` lacks, since its NIC is idle; after those, to each member in turn.
 */
static uint32_t next_relay(struct relays *relays)
{
	const struct group *group = relays->group;
	struct host source = relays->source, target = relays->target;
	uint32_t place = relays->place++;

	relays->destination = target.members[place];

	struct host rail = on_rail_of(group, source, relays->destination);

	if (rail.size) {
		uint32_t first = members_below(group, target, group->rail_of[relays->destination]);

		return rail.members[(place - first) % rail.size];
	}
	while (relays->spare < source.size &&
	       on_rail_of(group, target, source.members[relays->spare]).size)
		relays->spare++;
	return source.members[relays->spare++ % source.size];
}

/* The chunks of all the members of `source` that are for `destination`. */
static void move_batch(struct program *program, enum piece_action action, uint32_t peer,
                       struct host source, uint32_t destination)
{
	for (uint32_t i = 0; i < source.size; i++)
		program->emit(program, &(struct piece){action, peer, destination, 1,
		                                       source.members[i], source.size > 1});
}

static void send_batches(struct program *program, struct host home, struct host target)
{
	for (struct relays relays = {program->group, home, .target = target};
	     relays.place < target.size;)
		if (next_relay(&relays) == program->member)
			move_batch(program, PIECE_SEND, relays.destination, home,
			           relays.destination);
}

static void receive_batch(struct program *program, struct host source, struct host home)
{
	struct relays relays = {program->group, source, .target = home};
	uint32_t relay;

	do
		relay = next_relay(&relays);
	while (relays.destination != program->member);
	move_batch(program, PIECE_COPY, relay, source, program->member);
}

static void collect(struct program *program, struct host home, struct host target)
{
	uint32_t self = program->member;
	bool relayed = target.members != home.members;

	for (struct relays relays = {program->group, home, .target = target};
	     relays.place < target.size;) {
		uint32_t relay = next_relay(&relays), chunk = relays.destination;

		if (relay != self) {
			program->emit(program,
			              &(struct piece){PIECE_SEND, relay, chunk, 1, self, relayed});
			continue;
		}
		for (uint32_t i = 0; i < home.size; i++) {
			uint32_t from = home.members[i];

			if (from != self)
				program->emit(program, &(struct piece){PIECE_COPY, from, chunk, 1,
				                                       from, relayed});
		}
	}
}

bool pxn_step(struct program *program, uint32_t step)
{
	uint32_t host_count = program->group->hosts.count;
	struct host home = host_ahead(program, 0);

	if (step >= host_count)
		return false;
	if (step > 0) {
		send_batches(program, home, host_ahead(program, step));
		receive_batch(program, host_ahead(program, host_count - step), home);
	}
	collect(program, home, host_ahead(program, step + 1));
	return true;
}
