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
	time_ps next = TIME_NEVER;

	for (unsigned i = 0; i < fabric->worker_count; i++)
		for (uint32_t group = 0; group < fabric->workers[i].group_count; group++)
			next = time_min(next, fabric->workers[i].group_wake[group]);
	return time_max(next, fabric->now);
}

void fabric_limit_window(struct fabric *fabric, time_ps longest)
{
	fabric->window = time_min(fabric->shortest_delay, longest);
}

bool fabric_step(struct fabric *fabric, time_ps limit)
{
	time_ps start;

	if (fabric->deadlock && limit == TIME_NEVER)
		return false;
	/* Faults happen as time passes them, but are no reason for it to pass. */
	while ((start = time_min(fabric_next_event(fabric), limit)) != TIME_NEVER &&
	       faults_next_time(fabric->faults) <= start) {
		fabric->now = faults_next_time(fabric->faults);
		faults_apply_next(fabric->faults);
	}
	if (start != TIME_NEVER)
		fabric->now = time_max(fabric->now, start);
	if (start == limit)
		return false;
	fabric->until =
		time_min(time_min(start + fabric->window, limit), faults_next_time(fabric->faults));
	window_run(fabric);
	fabric->now = fabric->until;
	if (fabric->now >= fabric->next_deadlock_check && !fabric->deadlock) {
		fabric->deadlock = deadlock_find(fabric);
		fabric->next_deadlock_check = fabric->now + DEADLOCK_CHECK_INTERVAL;
	}
	return true;
}

time_ps fabric_now(const struct fabric *fabric)
{
	return fabric->now;
}
