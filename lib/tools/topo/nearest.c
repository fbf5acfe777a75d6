/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The members of one host, or of one edge switch, are all equally far from any other, so only the
 * earliest that is left of each can be next. Members go by their places in the given order.
 */

#include "tools/topo/nearest.h"

#include "tools/topo/views.h"

struct neighbours {
	GQueue places;
	uint32_t least_distance; /* to the other switches that have members left, or less */
};

struct search {
	const struct network *network;
	const uint32_t *given;
	bool *taken;
	GHashTable *hosts, *switches; /* from an index to its neighbours */
};

struct candidate {
	uint32_t place, distance;
};

static void neighbours_free(void *data)
{
	struct neighbours *neighbours = data;

	g_queue_clear(&neighbours->places);
	g_free(neighbours);
}

static struct neighbours *neighbours_at(GHashTable *table, uint32_t index)
{
	if (!g_hash_table_contains(table, GUINT_TO_POINTER(index)))
		g_hash_table_insert(table, GUINT_TO_POINTER(index), g_new0(struct neighbours, 1));
	return g_hash_table_lookup(table, GUINT_TO_POINTER(index));
}

static const struct rank *rank_at(const struct search *search, uint32_t place)
{
	return &search->network->plan->workload.ranks[search->given[place]];
}

static struct neighbours *host_of(const struct search *search, uint32_t place)
{
	return neighbours_at(search->hosts, rank_at(search, place)->host);
}

static struct neighbours *switch_of(const struct search *search, uint32_t place)
{
	const struct network *network = search->network;
	uint32_t port = network->plan->nics[rank_at(search, place)->nics[0]].port;

	return neighbours_at(search->switches, network->routes->hosts[port].edge);
}

/* NO_INDEX if none is left. */
static uint32_t earliest_left(const struct search *search, struct neighbours *neighbours)
{
	for (; neighbours->places.head; g_queue_pop_head(&neighbours->places)) {
		uint32_t place = GPOINTER_TO_UINT(neighbours->places.head->data);

		if (!search->taken[place])
			return place;
	}
	return NO_INDEX;
}

static void consider(const struct search *search, uint32_t from, uint32_t place,
                     struct candidate *best)
{
	if (place == NO_INDEX)
		return;

	uint32_t distance =
		rank_distance(search->network, search->given[from], search->given[place]);

	if (distance < best->distance || (distance == best->distance && place < best->place))
		*best = (struct candidate){place, distance};
}

static void consider_other_switches(const struct search *search, uint32_t from,
                                    struct neighbours *own, struct candidate *best)
{
	GHashTableIter switches;
	void *other;

	own->least_distance = UINT32_MAX;
	g_hash_table_iter_init(&switches, search->switches);
	while (g_hash_table_iter_next(&switches, NULL, &other)) {
		uint32_t place = earliest_left(search, other);

		if (other == own || place == NO_INDEX)
			continue;

		uint32_t distance =
			network_hop_count(search->network, rank_at(search, from)->nics[0],
		                          rank_at(search, place)->nics[0]);

		own->least_distance = MIN(own->least_distance, distance);
		consider(search, from, place, best);
	}
}

static uint32_t nearest_left(const struct search *search, uint32_t from)
{
	struct neighbours *own = switch_of(search, from);
	struct candidate best = {NO_INDEX, UINT32_MAX};

	consider(search, from, earliest_left(search, host_of(search, from)), &best);
	consider(search, from, earliest_left(search, own), &best);
	if (best.distance >= own->least_distance)
		consider_other_switches(search, from, own, &best);
	return best.place;
}

void order_by_nearness(const struct network *network, uint32_t *members, uint32_t count)
{
	g_autofree uint32_t *given = g_memdup2(members, count * sizeof(*members));
	g_autofree bool *taken = g_new0(bool, count);
	g_autoptr(GHashTable) hosts = g_hash_table_new_full(NULL, NULL, NULL, neighbours_free);
	g_autoptr(GHashTable) switches = g_hash_table_new_full(NULL, NULL, NULL, neighbours_free);
	struct search search = {network, given, taken, hosts, switches};

	for (uint32_t place = 0; place < count; place++) {
		g_queue_push_tail(&host_of(&search, place)->places, GUINT_TO_POINTER(place));
		g_queue_push_tail(&switch_of(&search, place)->places, GUINT_TO_POINTER(place));
	}
	for (uint32_t next = 1, last = 0; next < count; next++) {
		taken[last] = true;
		last = nearest_left(&search, last);
		members[next] = given[last];
	}
}
