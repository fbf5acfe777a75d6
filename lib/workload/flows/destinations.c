/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/flows/destinations.h"

#include "workload/flows/bind.h"

struct destinations {
	const struct plan *plan;
	struct destination_settings settings;
	struct random *random;
	uint32_t rank_count;
	double *rates_below; /* the line rates of the ranks before each, and of all */
	uint32_t *partners;  /* of a permutation */
	uint32_t *shuffled;  /* ranks */
};

static bool may_send(const struct destinations *destinations, uint32_t from, uint32_t to)
{
	const struct plan *plan = destinations->plan;
	const struct rank *sender = &plan->workload.ranks[from],
			  *receiver = &plan->workload.ranks[to];

	return sender->host != receiver->host &&
	       plan->nics[sender->nics[0]].port != plan->nics[receiver->nics[0]].port;
}

static uint32_t draw_below(struct destinations *destinations, uint32_t count)
{
	return (uint32_t)(random_unit(destinations->random) * count);
}

static void swap(uint32_t *a, uint32_t *b)
{
	uint32_t first = *a;

	*a = *b;
	*b = first;
}

/* One step of a shuffle: put any of the later ranks in this place. */
static uint32_t draw_into(struct destinations *destinations, uint32_t *ranks, uint32_t place)
{
	swap(&ranks[place],
	     &ranks[place + draw_below(destinations, destinations->rank_count - place)]);
	return ranks[place];
}

static bool trade_partner(struct destinations *destinations, uint32_t rank)
{
	uint32_t *partners = destinations->partners, count = destinations->rank_count;
	uint32_t first = draw_below(destinations, count);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t other = (first + i) % count;

		if (may_send(destinations, rank, partners[other]) &&
		    may_send(destinations, other, partners[rank])) {
			swap(&partners[rank], &partners[other]);
			return true;
		}
	}
	return false;
}

static bool permute(struct destinations *destinations, GError **error)
{
	uint32_t count = destinations->rank_count;

	destinations->partners = g_memdup2(destinations->shuffled, count * sizeof(uint32_t));
	for (uint32_t rank = 0; rank < count; rank++)
		draw_into(destinations, destinations->partners, rank);
	for (uint32_t rank = 0; rank < count; rank++)
		if (!may_send(destinations, rank, destinations->partners[rank]) &&
		    !trade_partner(destinations, rank))
			return input_error(
				error,
				"--destinations permutation: too many of the ranks share a "
				"host or a port for rank %u to have a partner elsewhere",
				destinations->plan->workload.ranks[rank].id);
	return true;
}

static bool check_ranks(const struct destinations *destinations, GError **error)
{
	for (uint32_t rank = 0; rank < destinations->rank_count; rank++) {
		uint32_t other = 0;

		while (other < destinations->rank_count && !may_send(destinations, rank, other))
			other++;
		if (other == destinations->rank_count)
			return input_error(error,
			                   "rank %u has no rank to send to: a flow must go to "
			                   "another host, on another port",
			                   destinations->plan->workload.ranks[rank].id);
	}
	return destinations->settings.pattern != DESTINATIONS_HOTSPOT ||
	       destinations->settings.hot_ranks < destinations->rank_count ||
	       input_error(error, "--hot-ranks: there must be fewer hot ranks than the %u ranks",
	                   destinations->rank_count);
}

struct destinations *destinations_new(const struct plan *plan,
                                      const struct destination_settings *settings,
                                      struct random *random, GError **error)
{
	uint32_t count = plan->workload.rank_count;
	g_autofree double *rates = rank_line_rates(plan);
	g_autoptr(destinations_t) destinations = g_new(struct destinations, 1);

	*destinations = (struct destinations){plan,
	                                      *settings,
	                                      random,
	                                      count,
	                                      .rates_below = g_new0(double, count + 1),
	                                      .shuffled = g_new(uint32_t, count)};
	for (uint32_t rank = 0; rank < count; rank++) {
		destinations->rates_below[rank + 1] = destinations->rates_below[rank] + rates[rank];
		destinations->shuffled[rank] = rank;
	}
	if (!check_ranks(destinations, error) ||
	    (settings->pattern == DESTINATIONS_PERMUTATION && !permute(destinations, error)))
		return NULL;
	return g_steal_pointer(&destinations);
}

void destinations_free(struct destinations *destinations)
{
	g_free(destinations->rates_below);
	g_free(destinations->partners);
	g_free(destinations->shuffled);
	g_free(destinations);
}

static uint32_t draw_among_first(struct destinations *destinations, uint32_t count)
{
	double point = random_unit(destinations->random) * destinations->rates_below[count];
	uint32_t first = 0, end = count;

	while (end - first > 1) {
		uint32_t middle = (first + end) / 2;

		*(destinations->rates_below[middle] <= point ? &first : &end) = middle;
	}
	return first;
}

uint32_t draw_rank(struct destinations *destinations)
{
	return draw_among_first(destinations, destinations->rank_count);
}

uint32_t draw_destination(struct destinations *destinations, uint32_t sender)
{
	const struct destination_settings *settings = &destinations->settings;

	if (settings->pattern == DESTINATIONS_PERMUTATION)
		return destinations->partners[sender];

	bool is_hot = settings->pattern == DESTINATIONS_HOTSPOT &&
	              random_unit(destinations->random) < settings->hot_share;
	uint32_t rank = is_hot ? draw_among_first(destinations, settings->hot_ranks) : sender;

	while (!may_send(destinations, sender, rank))
		rank = draw_rank(destinations);
	return rank;
}

const uint32_t *draw_senders(struct destinations *destinations, uint32_t receiver, uint32_t count,
                             GError **error)
{
	uint32_t *ranks = destinations->shuffled, found = 0;

	for (uint32_t place = 0; place < destinations->rank_count && found < count; place++)
		if (may_send(destinations, draw_into(destinations, ranks, place), receiver))
			swap(&ranks[found++], &ranks[place]);
	if (found == count)
		return ranks;
	input_error(error, "--incast: %u is more than the %u ranks that can send to rank %u", count,
	            found, destinations->plan->workload.ranks[receiver].id);
	return NULL;
}
