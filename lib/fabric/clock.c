/* SPDX-License-Identifier: BSD-3-Clause */
/* The virtual clock: where windows begin and end, and what happens between them. */

#include "fabric/deadlock.h"
#include "fabric/fabric.h"
#include "fabric/faults.h"
#include "fabric/window.h"

#define DEADLOCK_CHECK_INTERVAL (200 * PS_PER_US)

void fabric_wake(struct fabric *fabric, uint32_t shard, time_ps at)
{
	fabric_wake_slot(fabric->shard_slots[shard], at);
}

time_ps fabric_next_event(const struct fabric *fabric)
{
	return time_max(window_first_work(fabric), fabric->now);
}

void fabric_limit_window(struct fabric *fabric, time_ps longest)
{
	fabric->window = time_min(window_longest(fabric), longest);
}

/* Checks are at multiples of the interval, so that when one succeeds depends on no window. */
static void check_for_deadlock(struct fabric *fabric, time_ps idle_until)
{
	time_ps after = deadlock_check(fabric) ? fabric->now : idle_until;

	fabric->next_deadlock_check =
		fabric->deadlock ? TIME_NEVER
				 : (after / DEADLOCK_CHECK_INTERVAL + 1) * DEADLOCK_CHECK_INTERVAL;
}

static time_ps step_end(const struct fabric *fabric)
{
	time_ps end = fabric->now + fabric->window;

	return fabric->step_end ? time_min(end, fabric->step_end(fabric->context, fabric->now))
	                        : end;
}

/*
 * Deadlock checks and faults happen as time passes them, but are no reason for it to pass. Like
 * any other work, those that are due at `limit` itself are left for a later step.
 */
bool fabric_step(struct fabric *fabric, time_ps limit)
{
	if (fabric->deadlock && limit == TIME_NEVER)
		return false;
	for (time_ps start; (start = time_min(fabric_next_event(fabric), limit)) != TIME_NEVER;) {
		time_ps fault = faults_next_time(fabric->faults);
		time_ps stop = time_min(time_min(fault, fabric->next_deadlock_check), limit);

		fabric->now = time_max(fabric->now, time_min(start, stop));
		if (start < stop) {
			window_run(fabric, time_min(step_end(fabric), stop));
			if (fabric->now == stop)
				window_catch_up(fabric);
			return true;
		}
		window_catch_up(fabric);
		if (stop == limit)
			break;
		if (stop != fabric->next_deadlock_check) {
			faults_apply_next(fabric->faults);
			continue;
		}
		check_for_deadlock(fabric, time_min(start, fault));
		if (fabric->deadlock)
			return true;
	}
	return false;
}

time_ps fabric_now(const struct fabric *fabric)
{
	return fabric->now;
}
