/* SPDX-License-Identifier: BSD-3-Clause */
#include "roce/mrc/paths.h"

#include <glib.h>

/* How often the bitmap picker passes over an EV for each event, as in uet-htsim. */
#define SKIPS_FOR_MARK 1
#define SKIPS_FOR_TRIM 4

#define MAX_PROBE_BACKOFF 4

static unsigned random_ev(struct paths *paths)
{
	return (unsigned)random_next(&paths->random) & (paths->settings->evs - 1);
}

void paths_init(struct paths *paths, const struct mrc_settings *settings, uint16_t first_port,
                uint64_t seed, struct path_counters *counters)
{
	paths->settings = settings;
	paths->counters = counters;
	paths->random = random_stream(seed, first_port);
	paths->first_port = first_port;
	paths->shuffle = settings->paths == PATHS_SINGLE ? 0 : (uint8_t)random_ev(paths);
	for (unsigned ev = 0; ev < settings->evs; ev++)
		paths->states[ev] = settings->denied[ev] ? EV_DENIED : 0;
}

/* Each EV comes once in a round, and each round has another order. */
static inline unsigned next_in_round(struct paths *paths)
{
	unsigned ev = paths->position ^ paths->shuffle;

	paths->position = (uint8_t)((paths->position + 1U) & (paths->settings->evs - 1));
	if (!paths->position)
		paths->shuffle = (uint8_t)random_ev(paths);
	return ev;
}

/* The first usable EV from `ev` on. If all are bad, one of them has to do. */
static unsigned usable_from(const struct paths *paths, unsigned ev)
{
	unsigned count = paths->settings->evs, allowed = NO_EV;

	for (unsigned i = 0; i < count; i++, ev = (ev + 1) & (count - 1)) {
		if (!(paths->states[ev] & EV_UNUSABLE))
			return ev;
		if (allowed == NO_EV && !(paths->states[ev] & EV_DENIED))
			allowed = ev;
	}
	return allowed;
}

/* Find a good EV from `ev` on. The first EV passed over has one skip less to go (MRC 11.2.2). */
static unsigned pass_over(struct paths *paths, unsigned ev)
{
	unsigned skipped = NO_EV;

	for (unsigned i = 0; i < paths->settings->evs; i++, ev = next_in_round(paths)) {
		if (!paths->states[ev])
			return ev;
		if (skipped == NO_EV && !(paths->states[ev] & EV_UNUSABLE)) {
			skipped = ev;
			paths->states[ev]--;
		}
	}
	return skipped != NO_EV ? skipped : usable_from(paths, ev);
}

static unsigned recent_ev(const struct paths *paths, unsigned age)
{
	return paths->recent[(paths->recent_end - age) % RECENT_EVS];
}

static unsigned recycle(struct paths *paths)
{
	while (paths->fresh) {
		unsigned ev = recent_ev(paths, paths->fresh--);

		if (!paths->states[ev])
			return ev;
	}
	return usable_from(paths, random_ev(paths));
}

unsigned paths_pick(struct paths *paths)
{
	if (paths->settings->paths == PATHS_REPS)
		return recycle(paths);
	if (paths->settings->paths == PATHS_SINGLE)
		return paths->position = (uint8_t)usable_from(paths, paths->position);

	unsigned ev = next_in_round(paths);

	return G_LIKELY(!paths->states[ev]) ? ev : pass_over(paths, ev);
}

/* Up to `most` good EVs in a row, short of the round's last. */
static inline unsigned take_good(struct paths *paths, uint8_t *evs, unsigned most)
{
	const unsigned position = paths->position, shuffle = paths->shuffle;
	unsigned count = 0;

	most = MIN(most, paths->settings->evs - 1 - position);
	for (; count < most && !paths->states[(position + count) ^ shuffle]; count++)
		evs[count] = (uint8_t)((position + count) ^ shuffle);
	paths->position = (uint8_t)(position + count);
	return count;
}

void paths_pick_many(struct paths *paths, uint8_t *evs, unsigned count)
{
	enum path_picker picker = paths->settings->paths;

	for (unsigned i = 0; i < count; i++) {
		if (picker == PATHS_BITMAP || picker == PATHS_OBLIVIOUS)
			i += take_good(paths, evs + i, count - i);
		if (i < count)
			evs[i] = (uint8_t)paths_pick(paths);
	}
}

unsigned paths_pick_again(struct paths *paths, unsigned ev, bool vanished)
{
	if (paths->settings->paths == PATHS_SINGLE)
		return paths_pick(paths);
	for (unsigned i = 0; vanished && i < paths->recent_count; i++) {
		unsigned proven = recent_ev(paths, 1U + paths->recent_turn++ % paths->recent_count);

		if (proven != ev && !(paths->states[proven] & EV_UNUSABLE))
			return proven;
	}

	unsigned other = paths_pick(paths);

	return other != ev ? other : usable_from(paths, (ev + 1) & (paths->settings->evs - 1));
}

static void note_clear(struct paths *paths, unsigned ev)
{
	paths->recent[paths->recent_end++ % RECENT_EVS] = (uint8_t)ev;
	paths->recent_count += paths->recent_count < RECENT_EVS;
	paths->fresh += paths->fresh < RECENT_EVS;
}

static void skip(struct paths *paths, unsigned ev, unsigned times)
{
	uint8_t *state = &paths->states[ev];

	if (paths->settings->paths == PATHS_BITMAP && !(*state & EV_UNUSABLE))
		*state = (uint8_t)MIN(*state + times, EV_SKIPS);
}

/* It is probed at once, as the loss may have been that of a full queue and not of a dead link. */
static bool leave(struct paths *paths, unsigned ev, time_ps now)
{
	if (paths->states[ev] & EV_UNUSABLE)
		return false;
	paths->states[ev] = EV_ASSUMED_BAD | EV_PROBE_DUE;
	paths->probes_due++;
	if (!paths->bad++) {
		paths->probe_backoff = 0;
		paths->probe_at = now + paths->settings->probe_interval;
	}
	if (paths->counters)
		paths->counters[ev].times_left++;
	return true;
}

bool paths_hear(struct paths *paths, unsigned ev, enum path_news news, time_ps now)
{
	if (paths->counters) {
		paths->counters[ev].marks += news == PATH_MARKED;
		paths->counters[ev].trims += news == PATH_TRIMMED;
		paths->counters[ev].losses += news == PATH_LOST;
	}
	if (news == PATH_LOST)
		return leave(paths, ev, now);
	if (news == PATH_CLEAR)
		note_clear(paths, ev);
	else
		skip(paths, ev, news == PATH_MARKED ? SKIPS_FOR_MARK : SKIPS_FOR_TRIM);
	return false;
}

void paths_take_back(struct paths *paths, unsigned ev)
{
	if (!(paths->states[ev] & EV_ASSUMED_BAD))
		return;
	paths->probes_due -= !!(paths->states[ev] & EV_PROBE_DUE);
	paths->states[ev] = 0;
	paths->bad--;
	paths->probe_backoff = 0;
	if (paths->counters)
		paths->counters[ev].times_taken_back++;
}

void paths_schedule_probes(struct paths *paths, time_ps now)
{
	for (unsigned ev = 0; ev < paths->settings->evs; ev++)
		if (paths->states[ev] & EV_ASSUMED_BAD)
			paths->states[ev] |= EV_PROBE_DUE;
	paths->probes_due = paths->bad;
	paths->probe_backoff += paths->probe_backoff < MAX_PROBE_BACKOFF;
	paths->probe_at = now + (paths->settings->probe_interval << paths->probe_backoff);
}

unsigned paths_take_probe(struct paths *paths)
{
	unsigned ev = 0;

	while (!(paths->states[ev] & EV_PROBE_DUE))
		ev++;
	paths->states[ev] &= ~EV_PROBE_DUE;
	paths->probes_due--;
	return ev;
}

static unsigned ev_with(const struct paths *paths, uint16_t port, uint16_t flow_label)
{
	unsigned ev = (uint16_t)(port - paths->first_port) & ~EPHEMERAL_PORTS;
	struct entropy own = paths_entropy(paths, ev);

	return ev < paths->settings->evs && own.source_port == port &&
	                       (!flow_label || flow_label == own.flow_label)
	               ? ev
	               : NO_EV;
}

unsigned paths_find(const struct paths *paths, uint32_t echoed)
{
	unsigned ev = ev_with(paths, (uint16_t)(echoed >> 16), (uint16_t)echoed);

	return ev != NO_EV ? ev : ev_with(paths, (uint16_t)echoed, (uint16_t)(echoed >> 16));
}
