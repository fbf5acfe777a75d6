/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Flows as fluids that share links max-min fairly, each below a cap of its own. */

#include "tools/network.h"

/* The InfiniBand contention model's Be, Bs and gamma. */
struct penalties {
	double receiver, sender, congested;
};

struct fluid;

struct fluid_flow {
	void (*done)(struct fluid_flow *flow, time_ps now);
	double cap;      /* bytes a second; INFINITY for none */
	uint32_t copies; /* the equal flows that it stands for, at first 1; fixed while it runs */

	/* The fluid's own. */
	struct fluid_use *uses;
	uint32_t use_count;
	uint32_t finish_slot, cap_slot;
	bool gathered, frozen;
	double bytes, rate; /* as of `updated` */
	time_ps started, updated;
};

/*
 * `capacities` are in bytes a second. `penalties` may be NULL. When a flow ends, others may get its
 * share late by `tolerance` times its duration, so that ends close together cost one solution.
 */
struct fluid *fluid_new(const double *capacities, uint32_t channel_count,
                        const struct penalties *penalties, double tolerance);
void fluid_free(struct fluid *fluid);

/* The first hop is the source host's own channel, and the last the destination's. */
void fluid_flow_init(struct fluid *fluid, struct fluid_flow *flow, const struct hop *hops,
                     uint32_t hop_count, void (*done)(struct fluid_flow *flow, time_ps now));
void fluid_flow_clear(struct fluid_flow *flow);

/* A flow may be started again once it is done. */
void fluid_start(struct fluid *fluid, struct fluid_flow *flow, double bytes, time_ps now);

/* Nothing ends after this, so that times can be added without overflow. */
#define FLUID_HORIZON_DAYS 100
#define FLUID_HORIZON (PS_PER_S * 86400 * FLUID_HORIZON_DAYS)

time_ps fluid_deadline(const struct fluid *fluid);

/* Do one thing that is due at the deadline. */
void fluid_step(struct fluid *fluid);
