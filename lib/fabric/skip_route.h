/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The way that a flow takes through the fabric, for fast-forward: which links it loads, and the
 * counters that its frames would have moved. All calls are made between steps.
 */

#include "metrics/skipped.h"
#include "wire/pause.h"

struct fabric;

struct skip_route {
	uint32_t from, to; /* test ports; the same for pause frames, which the next hop takes */
	uint16_t hash;
	uint8_t priority; /* in the switches */
	bool spreads;     /* over the equal paths, of which `links` is only one */
	bool in_flowlets; /* so a silence would move it to another */
	bool is_pause;
	struct pause pause;
	time_ps delay;
	double line_bytes_per_ps; /* of the first link */
	double store_ps_per_byte; /* what storing and forwarding add */
	uint32_t link_count;
	uint32_t links[]; /* as topology_channel() */
};

struct skip_route_health {
	bool loses_frames; /* as a link is down or lossy */
	uint64_t upsets;   /* the drops, trims and pauses of its priority so far */
};

/*
 * For a frame that test port `from` sends. NULL if the frame would be flooded or dropped. Free it
 * with g_free().
 */
struct skip_route *skip_route_new(const struct fabric *fabric, uint32_t from,
                                  const struct frame *frame, bool spreads);

struct skip_route_health skip_route_health(const struct fabric *fabric,
                                           const struct skip_route *route);

/*
 * Add so many bytes a picosecond to the `loads` of its channels, in equal shares where it spreads.
 * Returns whether they all have room for their loads. A `load` of 0 clears them.
 */
bool skip_route_load(const struct fabric *fabric, const struct skip_route *route, double load,
                     double *loads);

uint8_t skip_route_priority_of(const struct fabric *fabric, uint8_t traffic_class);

/* A route that spreads divides them among equal links by what those have carried so far. */
void skip_route_count(struct fabric *fabric, const struct skip_route *route, uint8_t priority,
                      const struct skipped_frames *frames);

/* When the next timed fault or change of routes is due, or TIME_NEVER. */
time_ps fabric_next_fault(const struct fabric *fabric);

/* Whether switches may move a flow from one path to another. */
bool fabric_moves_flows(const struct fabric *fabric);

/* No step is longer than this. */
time_ps fabric_longest_step(const struct fabric *fabric);
time_ps fabric_shortest_delay(const struct fabric *fabric);
