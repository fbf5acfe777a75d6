/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/program.h"

#include <glib.h>

void program_size(struct program *program, uint64_t bytes)
{
	program->bytes = bytes;
	program->chunks = program->group->algorithm->chunks(program->group, bytes);
	program->chunk_bytes = bytes / program->chunks;
	program->long_chunks = (uint32_t)(bytes % program->chunks);
}

/* Rounding the bounds, and not the shares, makes the pieces add up to the buffer. */
static uint64_t share_bytes(const struct program *program, uint32_t member)
{
	const double *bounds = program->group->share_bounds;

	return (uint64_t)((double)program->bytes * bounds[member + 1] + 0.5) -
	       (uint64_t)((double)program->bytes * bounds[member] + 0.5);
}

uint64_t program_piece_bytes(const struct program *program, const struct piece *piece)
{
	uint32_t end = piece->first_chunk + piece->chunk_count;

	if (program->group->share_bounds)
		return share_bytes(program,
		                   program->group->returns ? piece->origin : piece->first_chunk);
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
