/* SPDX-License-Identifier: BSD-3-Clause */
/* One shard within one window of the fabric. */

#include "backend/virtual/shard_clock.h"

#include "base/compiler.h"

void shard_clock_keep_record(struct record_sink *sink, const struct record *record)
{
	struct shard_clock *clock = CONTAINER_OF(sink, struct shard_clock, sink);

	worker_output_keep_record(clock->output, clock->index, record);
}

static inline void note_sending(const struct shard_clock *clock, const struct edge_port *edge,
                                const struct frame *frames, unsigned count)
{
	struct sending *sending = worker_output_sending(clock->output);

	/* Only a payload makes a frame longer than any headers. */
	if (count && frames[count - 1].length > FRAME_CM_HEAD_BYTES)
		sending->last_data = time_max(sending->last_data, frames[count - 1].time);
	sending->has_retried |= nic_port_has_retried(edge->nic);
}

G_ALWAYS_INLINE static inline void transmit(struct shard_clock *clock, struct edge_port *edge,
                                            time_ps now, time_ps until)
{
	struct fabric *fabric = clock->backend->fabric;

	while (time_max(nic_port_deadline(edge->nic), now) < until) {
		uint8_t *const *buffers;
		struct frame *frames;
		unsigned room = fabric_reserve(fabric, edge->port, &buffers, &frames);
		unsigned count = nic_port_transmit(edge->nic, now, until, buffers, frames, room);

		if (edge->captures_sent)
			worker_output_keep_frames(clock->output, edge->port, false, frames, count);
		note_sending(clock, edge, frames, count);
		fabric_send(fabric, edge->port, count);
		if (count < room)
			break;
	}
}

time_ps shard_clock_deadline(const struct shard_clock *clock)
{
	time_ps deadline = shard_deadline(clock->shard);

	for (uint32_t i = 0; i < clock->edge_count; i++)
		deadline = time_min(deadline, nic_port_deadline(clock->edges[i].nic));
	return deadline;
}

/* Sending catches up with each arrival that could change it, so every effect is on time. */
G_ALWAYS_INLINE static inline void run_edges(struct shard_clock *clock, uint32_t edge_count,
                                             time_ps now, time_ps until)
{
	struct virtual_backend *backend = clock->backend;
	struct edge_port *edges = clock->edges, *end = edges + edge_count;

	for (struct edge_port *edge = edges; edge < end; edge++) {
		edge->count = fabric_arrivals(backend->fabric, edge->port, until, &edge->arrivals);
		edge->taken = 0;
		nic_port_prefetch_receivers(edge->nic, edge->arrivals, edge->count);
		if (edge->captures_received)
			worker_output_keep_frames(clock->output, edge->port, true, edge->arrivals,
			                          edge->count);
	}
	for (time_ps next; now < until; now = next) {
		next = until;
		for (struct edge_port *edge = edges; edge < end; edge++) {
			if (edge->taken < edge->count)
				edge->taken +=
					nic_port_receive(edge->nic, edge->arrivals + edge->taken,
				                         edge->count - edge->taken, now);
			if (edge->taken < edge->count)
				next = time_min(next, edge->arrivals[edge->taken].time);
		}

		time_ps due = shard_deadline(clock->shard);

		for (; due <= now; due = shard_deadline(clock->shard))
			shard_advance(clock->shard, now);
		next = time_min(next, due);
		for (struct edge_port *edge = edges; edge < end; edge++)
			transmit(clock, edge, now, next);
	}
	for (struct edge_port *edge = edges; edge < end; edge++)
		fabric_consume(backend->fabric, edge->port, edge->count);
}

time_ps shard_clock_run(void *context, uint32_t index, time_ps now, time_ps until)
{
	struct shard_clock *clock = &((struct virtual_backend *)context)->clocks[index];

	/* Most shards have one port, and then need none of the loops. */
	if (clock->edge_count == 1)
		run_edges(clock, 1, now, until);
	else
		run_edges(clock, clock->edge_count, now, until);
	return shard_clock_deadline(clock);
}

void shard_clock_prefetch(void *context, uint32_t index, unsigned pass)
{
	const struct shard_clock *clock = &((struct virtual_backend *)context)->clocks[index];

	if (pass == 0) {
		prefetch_bytes(clock, sizeof(*clock));
		return;
	}
	shard_prefetch(clock->shard, pass - 1);
	if (pass == 1)
		prefetch_bytes(clock->edges, sizeof(*clock->edges));
	else if (pass < PREFETCH_PASSES - 1)
		nic_port_prefetch(clock->edges->nic, pass - 2);
}
