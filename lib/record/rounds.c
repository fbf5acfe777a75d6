/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/rounds.h"

#include "base/random.h"

guint hash_round(const void *key)
{
	const struct round *round = key;

	return (guint)hash_mix(((uint64_t)round->operation << 32 | round->iteration) ^
	                       hash_mix((uint64_t)round->epoch << 32 | round->size_index));
}

gboolean same_round(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct round)) == 0;
}

static void free_round(void *round)
{
	g_array_unref(((struct open_round *)round)->flow_times);
	g_free(round);
}

void open_rounds_init(struct open_rounds *rounds)
{
	*rounds = (struct open_rounds){
		.all = g_hash_table_new_full(hash_round, same_round, NULL, free_round)};
}

void open_rounds_clear(struct open_rounds *rounds)
{
	g_hash_table_unref(rounds->all);
}

struct open_round *open_round_get(struct open_rounds *rounds, const struct round *round)
{
	if (rounds->latest && same_round(&rounds->latest->round, round))
		return rounds->latest;
	rounds->latest = g_hash_table_lookup(rounds->all, round);
	if (!rounds->latest) {
		rounds->latest = g_new(struct open_round, 1);
		*rounds->latest = (struct open_round){
			.round = *round,
			.first_start = TIME_NEVER,
			.flow_times = g_array_new(false, false, sizeof(time_ps))};
		g_hash_table_insert(rounds->all, &rounds->latest->round, rounds->latest);
	}
	return rounds->latest;
}

void open_round_forget(struct open_rounds *rounds, struct open_round *round)
{
	rounds->latest = NULL;
	g_hash_table_remove(rounds->all, &round->round);
}
