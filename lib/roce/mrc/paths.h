/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The entropy values (EVs) of one QP, their states (MRC 9.3.1), and which the next frame takes.
 * An EV is named by its index, from 0.
 */

#include "base/random.h"
#include "metrics/counters.h"
#include "roce/mrc/headers.h"
#include "roce/mrc/settings.h"

#define NO_EV MRC_MAX_EVS
#define RECENT_EVS 8

/* GOOD is 0. */
enum ev_state {
	EV_SKIPS = 0x0f, /* SKIP: how often it is still to be passed over */
	EV_ASSUMED_BAD = 0x10,
	EV_DENIED = 0x20,
	EV_PROBE_DUE = 0x40,
	EV_UNUSABLE = EV_ASSUMED_BAD | EV_DENIED,
};

/* What became of a frame on an EV. */
enum path_news {
	PATH_CLEAR,
	PATH_MARKED,
	PATH_TRIMMED, /* before the last hop */
	PATH_LOST,
};

struct paths {
	const struct mrc_settings *settings;
	struct path_counters *counters; /* one for each EV, or NULL */
	struct random random;
	time_ps probe_at; /* when the bad EVs are next probed */
	uint16_t first_port;
	uint16_t bad, probes_due; /* counts of EVs */
	uint8_t probe_backoff;
	uint8_t position, shuffle; /* in the round; the EV is their XOR */
	/* A ring of the EVs that were last found clear. The `fresh` last have not been reused. */
	uint8_t recent[RECENT_EVS];
	uint8_t recent_count, recent_end, fresh, recent_turn;
	uint8_t states[MRC_MAX_EVS];
};

/* `paths` is zeroed. EV 0 has the source port `first_port`. */
void paths_init(struct paths *paths, const struct mrc_settings *settings, uint16_t first_port,
                uint64_t seed, struct path_counters *counters);

unsigned paths_pick(struct paths *paths);

/* As `count` calls of paths_pick(). */
void paths_pick_many(struct paths *paths, uint8_t *evs, unsigned count);

/*
 * For a frame that failed on `ev`. If it `vanished`, other paths may be dead too, so an EV that
 * has lately worked is preferred.
 */
unsigned paths_pick_again(struct paths *paths, unsigned ev, bool vanished);

/* True if the EV has thereby become ASSUMED_BAD. */
bool paths_hear(struct paths *paths, unsigned ev, enum path_news news, time_ps now);

/* A probe on the EV was answered. */
void paths_take_back(struct paths *paths, unsigned ev);

/* Call once `probe_at` has come while some EVs are bad. */
void paths_schedule_probes(struct paths *paths, time_ps now);

/* One of the `probes_due`. */
unsigned paths_take_probe(struct paths *paths);

static inline struct entropy paths_entropy(const struct paths *paths, unsigned ev)
{
	return ev_entropy(paths->first_port, ev);
}

/* The EV of a SACK's or NACK's entropy field, whichever half holds the port; or NO_EV. */
unsigned paths_find(const struct paths *paths, uint32_t echoed);
