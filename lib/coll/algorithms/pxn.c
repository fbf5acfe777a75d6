/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All-to-all for rail fabrics. A chunk first crosses its host's interconnect to the member on the
 * destination's rail, which sends all the host's chunks for that destination as one transfer.
 *
 * Step s sends the batches for the host s ahead, while it collects those for the next. The last
 * step collects for the host itself, which is the exchange among its own members.
 */

#include "coll/algorithms/steps.h"

struct host {
	const uint32_t *members;
	uint32_t size;
};

static struct host host_ahead(const struct program *program, uint32_t distance)
{
	const struct buckets *hosts = &program->group->hosts;
	uint32_t host = (program->group->host_of[program->member] + distance) % hosts->count;

	return (struct host){bucket_items(hosts, host), bucket_size(hosts, host)};
}

static uint32_t rail_of(struct host host, uint32_t member)
{
	uint32_t rail = 0;

	while (host.members[rail] != member)
		rail++;
	return rail;
}

/* A host with fewer members than another serves several rails with each. */
static uint32_t relay_for(struct host host, uint32_t rail)
{
	return host.members[rail % host.size];
}

/* The chunks of all the members of `source` that are for `destination`. */
static void move_batch(struct program *program, enum piece_action action, uint32_t peer,
                       struct host source, uint32_t destination)
{
	for (uint32_t i = 0; i < source.size; i++)
		program->emit(program, &(struct piece){action, peer, destination, 1,
		                                       source.members[i], source.size > 1});
}

static void collect(struct program *program, struct host home, struct host target)
{
	uint32_t self = program->member;
	bool relayed = target.members != home.members;

	for (uint32_t rail = 0; rail < target.size; rail++) {
		uint32_t relay = relay_for(home, rail), chunk = target.members[rail];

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
		struct host to = host_ahead(program, step);
		struct host from = host_ahead(program, host_count - step);
		uint32_t own_rail = rail_of(home, program->member);

		for (uint32_t rail = own_rail; rail < to.size; rail += home.size)
			move_batch(program, PIECE_SEND, to.members[rail], home, to.members[rail]);
		move_batch(program, PIECE_COPY, relay_for(from, own_rail), from, program->member);
	}
	collect(program, home, host_ahead(program, step + 1));
	return true;
}
