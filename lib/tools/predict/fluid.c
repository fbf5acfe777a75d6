/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Rates are found by progressive filling: all rise together from zero, and a flow freezes when it
 * meets its cap or one of its channels is full. Only flows that are connected to a change, through
 * shared channels, are solved again.
 */

#include "tools/predict/fluid.h"

#include <math.h>

#include "base/compiler.h"
#include "base/heap.h"

/* A sender suffers when any of its destinations receives this many flows. */
#define CONGESTED_FAN_IN 3

/* Less than any share of a flow, and more than the rounding left by their sum. */
#define NO_WEIGHT 1e-9

struct fluid_use {
	struct fluid_link *channel;
	float share;
	uint32_t place; /* among the channel's users */
};

struct user {
	struct fluid_flow *flow;
	struct fluid_use *use;
};

struct fluid_link {
	struct user *users;
	uint32_t user_count, room;
	uint32_t flow_count; /* with their copies */
	double capacity;
	double load; /* the sum of their shares */

	/* While solving. */
	bool gathered;
	uint32_t slot;
	double spare, weight; /* of the flows that are not frozen */
	uint32_t pair_flows, senders;
	bool feeds_congestion;
};

struct fluid {
	struct fluid_link *channels;
	uint32_t channel_count;
	const struct penalties *penalties;
	double tolerance;
	struct heap finishes;
	time_ps solve_at;

	GPtrArray *gathered_channels, *gathered_flows;
	struct heap channel_levels, cap_levels;
};

struct fluid *fluid_new(const double *capacities, uint32_t channel_count,
                        const struct penalties *penalties, double tolerance)
{
	struct fluid *fluid = g_new(struct fluid, 1);

	*fluid = (struct fluid){
		.channels = g_new0(struct fluid_link, channel_count),
		.channel_count = channel_count,
		.penalties = penalties,
		.tolerance = tolerance,
		.solve_at = TIME_NEVER,
		.gathered_channels = g_ptr_array_new(),
		.gathered_flows = g_ptr_array_new(),
	};
	for (uint32_t c = 0; c < channel_count; c++) {
		fluid->channels[c].capacity = capacities[c];
		heap_reserve(&fluid->channel_levels);
	}
	return fluid;
}

void fluid_free(struct fluid *fluid)
{
	heap_clear(&fluid->finishes);
	heap_clear(&fluid->channel_levels);
	heap_clear(&fluid->cap_levels);
	g_ptr_array_unref(fluid->gathered_channels);
	g_ptr_array_unref(fluid->gathered_flows);
	for (uint32_t c = 0; c < fluid->channel_count; c++)
		g_free(fluid->channels[c].users);
	g_free(fluid->channels);
	g_free(fluid);
}

void fluid_flow_init(struct fluid *fluid, struct fluid_flow *flow, const struct hop *hops,
                     uint32_t hop_count, void (*done)(struct fluid_flow *flow, time_ps now))
{
	*flow = (struct fluid_flow){
		.done = done,
		.cap = INFINITY,
		.copies = 1,
		.uses = g_new(struct fluid_use, hop_count),
		.use_count = hop_count,
	};
	for (uint32_t h = 0; h < hop_count; h++)
		flow->uses[h] = (struct fluid_use){
			.channel = &fluid->channels[hops[h].channel],
			.share = hops[h].share,
		};
	heap_reserve(&fluid->finishes);
	heap_reserve(&fluid->cap_levels);
}

void fluid_flow_clear(struct fluid_flow *flow)
{
	g_free(flow->uses);
}

static void gather_channel(struct fluid *fluid, struct fluid_link *channel)
{
	if (!channel->gathered && channel->flow_count) {
		channel->gathered = true;
		g_ptr_array_add(fluid->gathered_channels, channel);
	}
}

static void join_channel(struct fluid_flow *flow, struct fluid_use *use)
{
	struct fluid_link *channel = use->channel;

	if (channel->user_count == channel->room) {
		channel->room = 2 * channel->room + 1;
		channel->users = g_renew(struct user, channel->users, channel->room);
	}
	use->place = channel->user_count++;
	channel->users[use->place] = (struct user){flow, use};
	channel->flow_count += flow->copies;
	channel->load += (double)use->share * flow->copies;
}

static void leave_channel(const struct fluid_flow *flow, const struct fluid_use *use)
{
	struct fluid_link *channel = use->channel;
	struct user last = channel->users[--channel->user_count];

	channel->users[use->place] = last;
	last.use->place = use->place;
	channel->flow_count -= flow->copies;
	channel->load -= (double)use->share * flow->copies;
}

void fluid_start(struct fluid *fluid, struct fluid_flow *flow, double bytes, time_ps now)
{
	flow->bytes = bytes;
	flow->rate = 0;
	flow->started = flow->updated = now;
	for (struct fluid_use *use = flow->uses; use < flow->uses + flow->use_count; use++)
		join_channel(flow, use);
	gather_channel(fluid, flow->uses[0].channel);
	fluid->solve_at = now;
}

static void finish(struct fluid *fluid, struct fluid_flow *flow, time_ps now)
{
	time_ps grace = (time_ps)(fluid->tolerance * (double)(now - flow->started));

	for (struct fluid_use *use = flow->uses; use < flow->uses + flow->use_count; use++) {
		leave_channel(flow, use);
		gather_channel(fluid, use->channel);
	}
	fluid->solve_at = time_min(fluid->solve_at, now + grace);
	flow->done(flow, now);
}

static void gather_connected(struct fluid *fluid)
{
	for (guint c = 0; c < fluid->gathered_channels->len; c++) {
		struct fluid_link *channel = fluid->gathered_channels->pdata[c];

		channel->spare = channel->capacity;
		channel->weight = channel->load;
		channel->senders = 0;
		channel->feeds_congestion = false;
		for (uint32_t f = 0; f < channel->user_count; f++) {
			struct fluid_flow *flow = channel->users[f].flow;

			if (flow->gathered)
				continue;
			flow->gathered = true;
			g_ptr_array_add(fluid->gathered_flows, flow);
			for (uint32_t u = 0; u < flow->use_count; u++)
				gather_channel(fluid, flow->uses[u].channel);
		}
	}
}

static struct fluid_link *source_of(const struct fluid_flow *flow)
{
	return flow->uses[0].channel;
}

static struct fluid_link *destination_of(const struct fluid_flow *flow)
{
	return flow->uses[flow->use_count - 1].channel;
}

/* Positive doubles are in the order of their bits. */
static uint64_t level_key(double level)
{
	uint64_t key;

	memcpy(&key, &level, sizeof(key));
	return key;
}

static double key_level(uint64_t key)
{
	double level;

	memcpy(&level, &key, sizeof(level));
	return level;
}

static double penalised_rate(const struct penalties *penalties, const struct fluid_flow *flow)
{
	const struct fluid_link *source = source_of(flow), *destination = destination_of(flow);
	double out = 1, in = 1, slowest = INFINITY;

	if (source->flow_count > 1)
		out = source->flow_count * penalties->sender *
		      (source->feeds_congestion ? penalties->congested : 1);
	if (destination->flow_count > 1)
		in = penalties->receiver * source->pair_flows * destination->senders;
	for (uint32_t u = 0; u < flow->use_count; u++)
		slowest = fmin(slowest, flow->uses[u].channel->capacity);
	return slowest / fmax(out, in);
}

/* Meanwhile, each source counts in `pair_flows` its flows to this destination. */
static void penalise_flows_into(struct fluid *fluid, struct fluid_link *destination)
{
	const struct user *first = destination->users, *end = first + destination->user_count;

	for (const struct user *user = first; user < end; user++) {
		destination->senders += source_of(user->flow)->pair_flows == 0;
		source_of(user->flow)->pair_flows += user->flow->copies;
	}
	for (const struct user *user = first; user < end; user++)
		heap_set(&fluid->cap_levels, &user->flow->cap_slot,
		         level_key(fmin(user->flow->cap,
		                        penalised_rate(fluid->penalties, user->flow))));
	for (const struct user *user = first; user < end; user++)
		source_of(user->flow)->pair_flows = 0;
}

static void set_caps(struct fluid *fluid)
{
	struct fluid_flow **flows = (struct fluid_flow **)fluid->gathered_flows->pdata;
	guint count = fluid->gathered_flows->len;

	for (guint f = 0; f < count; f++) {
		if (isfinite(flows[f]->cap))
			heap_set(&fluid->cap_levels, &flows[f]->cap_slot, level_key(flows[f]->cap));
		if (destination_of(flows[f])->flow_count >= CONGESTED_FAN_IN)
			source_of(flows[f])->feeds_congestion = true;
	}
	for (guint f = 0; fluid->penalties && f < count; f++)
		if (!destination_of(flows[f])->senders)
			penalise_flows_into(fluid, destination_of(flows[f]));
}

static void freeze(struct fluid *fluid, struct fluid_flow *flow, double rate, time_ps now)
{
	flow->frozen = true;
	heap_remove(&fluid->cap_levels, &flow->cap_slot);
	for (struct fluid_use *use = flow->uses; use < flow->uses + flow->use_count; use++) {
		double share = (double)use->share * flow->copies;

		use->channel->spare -= rate * share;
		use->channel->weight -= share;
	}
	if (rate == flow->rate)
		return;
	flow->bytes = fmax(0, flow->bytes - flow->rate * (double)(now - flow->updated) / PS_PER_S);
	flow->updated = now;
	flow->rate = rate;
	heap_set(&fluid->finishes, &flow->finish_slot,
	         now + (time_ps)fmin(flow->bytes / rate * PS_PER_S + 0.5, FLUID_HORIZON + 1e6));
}

/* Freezing only raises the level at which a channel fills, so a stale level is a lower bound. */
static void fill_lowest_channel(struct fluid *fluid, time_ps now)
{
	double level = key_level(heap_earliest(&fluid->channel_levels));
	struct fluid_link *channel =
		CONTAINER_OF(heap_pop(&fluid->channel_levels), struct fluid_link, slot);

	if (channel->weight < NO_WEIGHT)
		return;
	if (channel->spare / channel->weight > level * (1 + 1e-12)) {
		heap_set(&fluid->channel_levels, &channel->slot,
		         level_key(channel->spare / channel->weight));
		return;
	}
	for (uint32_t f = 0; f < channel->user_count; f++)
		if (!channel->users[f].flow->frozen)
			freeze(fluid, channel->users[f].flow, level, now);
}

static void solve(struct fluid *fluid, time_ps now)
{
	gather_connected(fluid);
	set_caps(fluid);
	for (guint c = 0; c < fluid->gathered_channels->len; c++) {
		struct fluid_link *channel = fluid->gathered_channels->pdata[c];

		channel->gathered = false;
		if (channel->flow_count)
			heap_set(&fluid->channel_levels, &channel->slot,
			         level_key(channel->spare / channel->weight));
	}
	while (fluid->channel_levels.count) {
		uint64_t cap = heap_earliest(&fluid->cap_levels);

		if (cap < heap_earliest(&fluid->channel_levels))
			freeze(fluid,
			       CONTAINER_OF(heap_pop(&fluid->cap_levels), struct fluid_flow,
			                    cap_slot),
			       key_level(cap), now);
		else
			fill_lowest_channel(fluid, now);
	}
	for (guint f = 0; f < fluid->gathered_flows->len; f++) {
		struct fluid_flow *flow = fluid->gathered_flows->pdata[f];

		flow->gathered = flow->frozen = false;
	}
	g_ptr_array_set_size(fluid->gathered_channels, 0);
	g_ptr_array_set_size(fluid->gathered_flows, 0);
	fluid->solve_at = TIME_NEVER;
}

time_ps fluid_deadline(const struct fluid *fluid)
{
	return time_min(fluid->solve_at, heap_earliest(&fluid->finishes));
}

void fluid_step(struct fluid *fluid)
{
	time_ps now = fluid_deadline(fluid);

	if (heap_earliest(&fluid->finishes) == now)
		finish(fluid,
		       CONTAINER_OF(heap_pop(&fluid->finishes), struct fluid_flow, finish_slot),
		       now);
	else
		solve(fluid, now);
}
