/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Lays rings over hosts of several members, so that each ring has NICs of its own and stays on a
 * rail between two hosts. Hosts follow one another in the order of their first members.
 */

#include <glib.h>

#include "coll/algorithms/steps.h"

/* The members through which one ring passes a host. */
struct passage {
	uint32_t entry, exit;
};

static struct host *hosts_in_order(const struct group *group)
{
	struct host *hosts = g_new(struct host, group->hosts.count), *next = hosts;
	g_autofree bool *seen = g_new0(bool, group->hosts.count);

	for (uint32_t m = 0; m < group->size; m++) {
		uint32_t host = group->host_of[m];

		if (!seen[host])
			*next++ = group_host(group, host);
		seen[host] = true;
	}
	return hosts;
}

static uint32_t smallest_host(const struct host *hosts, uint32_t count)
{
	uint32_t smallest = 0;

	for (uint32_t h = 1; h < count; h++)
		if (hosts[h].size < hosts[smallest].size)
			smallest = h;
	return smallest;
}

/*
 * For each member of `from`, a member of `to` on its rail, or else one that is left over, or else
 * NO_INDEX. None is named twice.
 */
static uint32_t *match_rails(const struct group *group, struct host from, struct host to)
{
	uint32_t *partners = g_new(uint32_t, from.size);
	g_autofree bool *taken = g_new0(bool, to.size);

	for (uint32_t i = 0, j = 0; i < from.size; i++) {
		uint32_t rail = group->rail_of[from.members[i]];

		while (j < to.size && group->rail_of[to.members[j]] < rail)
			j++;
		partners[i] = NO_INDEX;
		if (j < to.size && group->rail_of[to.members[j]] == rail) {
			partners[i] = to.members[j];
			taken[j++] = true;
		}
	}
	for (uint32_t i = 0, j = 0; i < from.size; i++) {
		while (j < to.size && taken[j])
			j++;
		if (partners[i] == NO_INDEX && j < to.size)
			partners[i] = to.members[j++];
	}
	return partners;
}

/* The ways from one host to the next, which share no member. */
static GArray *find_crossings(const struct group *group, struct host from, struct host to)
{
	g_autofree uint32_t *partners = match_rails(group, from, to);
	GArray *crossings = g_array_new(false, false, sizeof(struct rank_pair));

	for (int changes_rail = 0; changes_rail < 2; changes_rail++)
		for (uint32_t i = 0; i < from.size; i++) {
			struct rank_pair pair = {from.members[i], partners[i]};

			if (pair.receiver != NO_INDEX &&
			    changes_rail ==
			            (group->rail_of[pair.sender] != group->rail_of[pair.receiver]))
				g_array_append_val(crossings, pair);
		}
	return crossings;
}

static struct rank_pair crossing_at(const GArray *crossings, uint32_t place)
{
	return g_array_index(crossings, struct rank_pair, place % crossings->len);
}

/*
 * A ring cannot leave a host through the member by which it came, since it has to visit the others
 * in between. So the rings take the crossings in rotation, and on hosts that are alike each
 * alternates between two rails.
 */
static void join_hosts(const struct group *group, struct host from, struct passage *leaving,
                       struct host to, struct passage *entering)
{
	g_autoptr(GArray) crossings = find_crossings(group, from, to);
	uint32_t best = 0, least = UINT32_MAX;

	for (uint32_t shift = 0; shift < crossings->len && least; shift++) {
		uint32_t off_rail = 0;

		for (uint32_t r = 0; r < group->rings.count; r++) {
			struct rank_pair pair = crossing_at(crossings, r + shift);

			off_rail += (from.size > 1 && pair.sender == leaving[r].entry) +
			            (to.size > 1 && pair.receiver == entering[r].exit) +
			            (group->rail_of[pair.sender] != group->rail_of[pair.receiver]);
		}
		if (off_rail < least) {
			least = off_rail;
			best = shift;
		}
	}
	for (uint32_t r = 0; r < group->rings.count; r++) {
		leaving[r].exit = crossing_at(crossings, r + best).sender;
		entering[r].entry = crossing_at(crossings, r + best).receiver;
	}
}

/* If the passage has one member for both ends, the ring leaves by the one before it. */
static uint32_t *walk_host(struct host host, struct passage passage, uint32_t *order)
{
	uint32_t start = 0;

	while (host.members[start] != passage.entry)
		start++;
	*order++ = passage.entry;
	for (uint32_t i = 1; i < host.size; i++)
		if (host.members[(start + i) % host.size] != passage.exit)
			*order++ = host.members[(start + i) % host.size];
	if (passage.exit != passage.entry)
		*order++ = passage.exit;
	return order;
}

void lay_out_rail_rings(struct group *group)
{
	uint32_t host_count = group->hosts.count;

	if (host_count == 1 || host_count == group->size)
		return;

	g_autofree struct host *hosts = hosts_in_order(group);
	uint32_t smallest = smallest_host(hosts, host_count);
	size_t count = group->program_count = MIN(hosts[smallest].size, MAX_PROGRAMS);
	g_autofree struct passage *passages = g_new(struct passage, host_count * count);
	struct rings *rings = &group->rings;

	*rings = (struct rings){group->program_count, g_new(uint32_t, count * group->size),
	                        g_new(uint32_t, count * group->size)};
	for (size_t i = 0; i < host_count * count; i++)
		passages[i] = (struct passage){NO_INDEX, NO_INDEX};
	/* The smallest host leaves the least choice, so its two crossings are settled first. */
	for (uint32_t i = 0; i < host_count; i++) {
		uint32_t to = (smallest + i) % host_count, from = (to ?: host_count) - 1;

		join_hosts(group, hosts[from], &passages[from * count], hosts[to],
		           &passages[to * count]);
	}
	for (size_t r = 0; r < count; r++) {
		uint32_t *order = &rings->order[r * group->size], *next = order;

		for (uint32_t h = 0; h < host_count; h++)
			next = walk_host(hosts[h], passages[h * count + r], next);
		for (uint32_t position = 0; position < group->size; position++)
			rings->position[r * group->size + order[position]] = position;
	}
}

void lay_out_host_rings(struct group *group)
{
	size_t host_count = group->hosts.count;
	g_autofree struct host *hosts = hosts_in_order(group);
	struct host smallest = hosts[smallest_host(hosts, group->hosts.count)];
	struct rings *rings = &group->rings;

	*rings = (struct rings){smallest.size, g_new(uint32_t, smallest.size * host_count),
	                        g_new(uint32_t, group->size)};
	for (uint32_t h = 0; h < host_count; h++) {
		g_autofree uint32_t *partners = match_rails(group, smallest, hosts[h]);

		for (uint32_t r = 0; r < rings->count; r++)
			rings->order[r * host_count + h] = partners[r];
		for (uint32_t i = 0; i < hosts[h].size; i++)
			rings->position[hosts[h].members[i]] = h;
	}
}
