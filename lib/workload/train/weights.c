/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/train/weights.h"

struct weight_traffic weight_traffic_new(const struct training *training,
                                         struct graph_builder *graph)
{
	const struct degrees *degrees = &training->degrees;

	return (struct weight_traffic){
		training,
		graph,
		.groups = {{GROUP_DATA, degrees->data, .last_reduction = NO_INDEX,
	                    .last_awaited = NO_INDEX},
	                   {GROUP_EXPERT_DATA, degrees->data / degrees->expert,
	                    .last_reduction = NO_INDEX, .last_awaited = NO_INDEX}},
	};
}

/* The parameters that are this group's to move. */
static uint64_t part_of(const struct weight_traffic *traffic, const struct replica_group *group,
                        struct held_parameters held)
{
	uint64_t apart = traffic->training->degrees.expert > 1 ? held.experts : 0;

	if (group->size == 1)
		return 0;
	return group->slot == GROUP_DATA ? held.dense + held.experts - apart : apart;
}

static uint32_t add_collective(struct weight_traffic *traffic, const struct replica_group *group,
                               enum collective collective, uint64_t bytes, uint32_t after)
{
	uint32_t node = graph_add_call(traffic->graph, traffic->label,
	                               (struct job_call){bytes, group->slot, .kind = JOB_COLLECTIVE,
	                                                 .collective = collective});

	graph_add_dependency(traffic->graph, after);
	return node;
}

/* It would wait for the one before in any case, but this way it takes no memory until then. */
static void reduce(struct weight_traffic *traffic, struct replica_group *group, uint64_t parameters,
                   uint32_t after)
{
	enum collective collective = traffic->training->sharding == SHARD_NONE
	                                     ? COLLECTIVE_ALL_REDUCE
	                                     : COLLECTIVE_REDUCE_SCATTER;
	uint32_t previous = group->last_reduction;

	if (!parameters)
		return;
	group->last_reduction =
		add_collective(traffic, group, collective, GRADIENT_BYTES * parameters,
	                       after == group->last_awaited ? NO_INDEX : after);
	group->last_awaited = after;
	graph_add_dependency(traffic->graph, previous);
}

static uint32_t gather(struct weight_traffic *traffic, const struct replica_group *group,
                       uint64_t parameters, uint32_t after)
{
	return parameters ? add_collective(traffic, group, COLLECTIVE_ALL_GATHER,
	                                   VALUE_BYTES * parameters, after)
	                  : NO_INDEX;
}

uint32_t weights_gather(struct weight_traffic *traffic, struct held_parameters held, uint32_t after)
{
	uint32_t all = NO_INDEX;

	if (traffic->training->sharding != SHARD_FULL)
		return NO_INDEX;
	for (struct replica_group *group = traffic->groups; group->size; group++)
		all = graph_join(traffic->graph, traffic->label, all,
		                 gather(traffic, group, part_of(traffic, group, held), after));
	return all;
}

void weights_scatter_gradients(struct weight_traffic *traffic, struct held_parameters held,
                               uint32_t after)
{
	if (traffic->training->sharding != SHARD_FULL)
		return;
	for (struct replica_group *group = traffic->groups; group->size; group++)
		reduce(traffic, group, part_of(traffic, group, held), after);
}

static uint64_t bucket_parameters(const struct weight_traffic *traffic)
{
	return traffic->training->bucket_bytes / GRADIENT_BYTES;
}

void weights_fill_buckets(struct weight_traffic *traffic, struct held_parameters held,
                          uint32_t after)
{
	uint64_t bucket = bucket_parameters(traffic);

	if (traffic->training->sharding == SHARD_FULL)
		return;
	for (struct replica_group *group = traffic->groups; group->size; group++) {
		uint64_t sent = group->parameters / bucket;

		group->parameters += part_of(traffic, group, held);
		for (; sent < group->parameters / bucket && !graph_builder_is_full(traffic->graph);
		     sent++)
			reduce(traffic, group, bucket, after);
	}
}

uint32_t weights_finish_gradients(struct weight_traffic *traffic, uint32_t after)
{
	uint32_t all = after;

	for (struct replica_group *group = traffic->groups; group->size; group++) {
		reduce(traffic, group, group->parameters % bucket_parameters(traffic), after);
		all = graph_join(traffic->graph, traffic->label, all, group->last_reduction);
	}
	return all;
}

void weights_gather_updated(struct weight_traffic *traffic, uint32_t after)
{
	uint64_t bucket = bucket_parameters(traffic);

	if (traffic->training->sharding != SHARD_OPTIMIZER)
		return;
	for (struct replica_group *group = traffic->groups; group->size; group++) {
		uint32_t previous = after;

		for (uint64_t done = 0;
		     done < group->parameters && !graph_builder_is_full(traffic->graph);
		     done += bucket)
			previous = gather(traffic, group, MIN(bucket, group->parameters - done),
			                  previous);
	}
}
