/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Keeps a follower's time scale in step with the leader's. It reads no clock. */

#include <stdbool.h>

#include "port/tsc.h"

/* One round trip: the leader read its counter between the follower's two readings. */
struct clock_probe {
	uint64_t asked, leader_ticks, answered;
};

struct time_follower {
	struct time_scale leader, own;
	struct time_scale first; /* the first probe's midpoint, from which the rate is measured */
	time_ps uncertainty;     /* the most that the two times can have differed by at a probe */
};

/* `ps_per_tick` is the follower's own calibration. */
void time_follower_start(struct time_follower *follower, const struct time_scale *leader,
                         uint64_t ps_per_tick, const struct clock_probe *probe);

/* Change the rate from `ticks` on, to work off the error that the probe shows. Time never jumps. */
void time_follower_steer(struct time_follower *follower, const struct clock_probe *probe,
                         uint64_t ticks);
