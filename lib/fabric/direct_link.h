/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * A link between two test ports. No switch is there to apply its faults, so each direction loses
 * its frames as they are sent.
 */

#include "fabric/pool.h"
#include "fabric/switch/state.h"

/* One direction. */
struct direct_link {
	bool down;
	double loss;
	struct random random;
	struct fault_losses losses;
	uint64_t lost_while_down, lost_at_random;
};

void direct_link_init(struct direct_link *link, const struct topology_node *sender, uint64_t seed);

/* Gives the lost frames' buffers to `pool`, closes up the others, and returns their number. */
unsigned direct_link_carry(struct direct_link *link, struct frame *frames, unsigned count,
                           struct pool *pool);

/* Rows of `drops`. */
void direct_link_report(const struct direct_link *link, const struct topology *topology,
                        uint32_t sender, struct row_sink *rows);
