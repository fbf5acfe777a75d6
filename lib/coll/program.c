/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/program.h"

#include <glib.h>

/* Item i goes to bucket keys[i * stride]. */
static struct buckets buckets_fill(uint32_t count, const uint32_t *keys, size_t stride,
                                   uint32_t items)
{
	struct buckets buckets = {count, g_new0(uint32_t, count + 1), g_new(uint32_t, items)};

	for (uint32_t i = 0; i < items; i++)
		buckets.start[keys[i * stride]]++;
	for (uint32_t b = 0; b < count; b++)
		buckets.start[b + 1] += buckets.start[b];
	for (uint32_t i = items; i-- > 0;)
		buckets.items[--buckets.start[keys[i * stride]]] = i;
	return buckets;
}

static void buckets_clear(struct buckets *buckets)
{
	g_free(buckets->start);
	g_free(buckets->items);
}

static int compare_places(const void *a, const void *b, void *places)
{
	uint64_t left = ((uint64_t *)places)[*(const uint32_t *)a];
	uint64_t right = ((uint64_t *)places)[*(const uint32_t *)b];

	return (left > right) - (left < right);
}

static void find_hosts(struct group *group, const struct workload *workload)
{
	g_autofree uint64_t *places = g_new(uint64_t, group->size);
	struct buckets *hosts = &group->hosts;

	*hosts =
		(struct buckets){0, g_new(uint32_t, group->size + 1), g_new(uint32_t, group->size)};
	for (uint32_t m = 0; m < group->size; m++) {
		const struct rank *rank = &workload->ranks[group->operation->members[m]];

		places[m] =
			(uint64_t)(workload->interconnect_bps ? rank->host : m) << 32 | rank->xpu;
		hosts->items[m] = m;
	}
	g_qsort_with_data(hosts->items, (int)group->size, sizeof(uint32_t), compare_places, places);

	group->host_of = g_new(uint32_t, group->size);
	for (uint32_t i = 0; i < group->size; i++) {
		if (i == 0 || places[hosts->items[i]] >> 32 != places[hosts->items[i - 1]] >> 32)
			hosts->start[hosts->count++] = i;
		group->host_of[hosts->items[i]] = hosts->count - 1;
	}
	hosts->start[hosts->count] = group->size;
}

void group_init(struct group *group, const struct workload *workload,
                const struct operation *operation)
{
	const size_t stride = sizeof(struct rank_pair) / sizeof(uint32_t);

	*group = (struct group){
		.operation = operation,
		.algorithm = algorithm_get(operation->algorithm),
		.size = operation->member_count,
	};
	find_hosts(group, workload);
	if (operation->algorithm == POINT_TO_POINT) {
		group->pairs_from = buckets_fill(group->size, &operation->pairs->sender, stride,
		                                 operation->pair_count);
		group->pairs_to = buckets_fill(group->size, &operation->pairs->receiver, stride,
		                               operation->pair_count);
	}
}

void group_clear(struct group *group)
{
	buckets_clear(&group->hosts);
	buckets_clear(&group->pairs_from);
	buckets_clear(&group->pairs_to);
	g_free(group->host_of);
}

void program_size(struct program *program, uint64_t bytes)
{
	program->chunks = program->group->algorithm->chunks(program->group->size, bytes);
	program->chunk_bytes = bytes / program->chunks;
	program->long_chunks = (uint32_t)(bytes % program->chunks);
}

uint64_t program_piece_bytes(const struct program *program, const struct piece *piece)
{
	uint32_t end = piece->first_chunk + piece->chunk_count;

	return piece->chunk_count * program->chunk_bytes + MIN(end, program->long_chunks) -
	       MIN(piece->first_chunk, program->long_chunks);
}

void program_outline(struct program *program)
{
	if (program->group->algorithm->outline) {
		program->group->algorithm->outline(program);
		return;
	}
	for (uint32_t step = 0; program_step(program, step);)
		step++;
}

struct traffic_walk {
	struct program program;
	void (*visit)(void *context, uint32_t from, uint32_t to, uint64_t bytes);
	void *context;
};

static void visit_send(struct program *program, const struct piece *piece)
{
	struct traffic_walk *walk = (struct traffic_walk *)program;

	if (piece->action == PIECE_SEND)
		walk->visit(walk->context, program->member, piece->peer,
		            program_piece_bytes(program, piece));
}

void group_traffic(const struct group *group, uint64_t bytes,
                   void (*visit)(void *context, uint32_t from, uint32_t to, uint64_t bytes),
                   void *context)
{
	struct traffic_walk walk = {{.group = group, .emit = visit_send}, visit, context};
	struct program *program = &walk.program;

	program_size(program, bytes);
	for (program->member = 0; program->member < group->size; program->member++)
		for (program->index = 0; program->index < group->algorithm->program_count;
		     program->index++)
			program_outline(program);
}
