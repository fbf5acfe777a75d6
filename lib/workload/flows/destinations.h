/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Who sends to whom. A flow never goes to its sender's own host or port. */

#include "base/random.h"
#include "plan/plan.h"

enum destination_pattern {
	DESTINATIONS_UNIFORM,
	DESTINATIONS_PERMUTATION,
	DESTINATIONS_HOTSPOT,
};

struct destination_settings {
	enum destination_pattern pattern;
	uint32_t hot_ranks; /* the first so many */
	double hot_share;   /* of the flows */
};

typedef struct destinations destinations_t;

/* It draws from `random`, which outlives it. */
struct destinations *destinations_new(const struct plan *plan,
                                      const struct destination_settings *settings,
                                      struct random *random, GError **error);
void destinations_free(struct destinations *destinations);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(destinations_t, destinations_free)

/* Ranks are drawn in proportion to their line rates. */
uint32_t draw_rank(struct destinations *destinations);
uint32_t draw_destination(struct destinations *destinations, uint32_t sender);

/* The first `count` of the result are different ranks that may send to `receiver`. */
const uint32_t *draw_senders(struct destinations *destinations, uint32_t receiver, uint32_t count,
                             GError **error);
