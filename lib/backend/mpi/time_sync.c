/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/mpi/time_sync.h"

#include <math.h>

/* An error is worked off over this long, at no more than a share that line rates can bear. */
#define CORRECTION_TIME (2 * PS_PER_S)
#define MOST_SLEW 200e-6

static uint64_t midpoint(const struct clock_probe *probe)
{
	return probe->asked + (probe->answered - probe->asked) / 2;
}

static time_ps half_trip(const struct time_follower *follower, const struct clock_probe *probe)
{
	return (time_scale_at(&follower->own, probe->answered) -
	        time_scale_at(&follower->own, probe->asked)) /
	       2;
}

void time_follower_start(struct time_follower *follower, const struct time_scale *leader,
                         uint64_t ps_per_tick, const struct clock_probe *probe)
{
	follower->leader = *leader;
	follower->own = follower->first = (struct time_scale){
		midpoint(probe), time_scale_at(leader, probe->leader_ticks), ps_per_tick};
	follower->uncertainty = half_trip(follower, probe);
}

void time_follower_steer(struct time_follower *follower, const struct clock_probe *probe,
                         uint64_t ticks)
{
	const struct time_scale *first = &follower->first;
	time_ps right = time_scale_at(&follower->leader, probe->leader_ticks);

	if (midpoint(probe) <= first->ticks)
		return;

	double error = (double)(int64_t)(right - time_scale_at(&follower->own, midpoint(probe)));
	double rate = (double)time_scale_slope(right - first->time, midpoint(probe) - first->ticks);
	double slew = rate * (1 + error / CORRECTION_TIME) / (double)first->ps_per_tick - 1;

	follower->uncertainty =
		time_max(follower->uncertainty, (time_ps)fabs(error) + half_trip(follower, probe));
	follower->own =
		(struct time_scale){ticks, time_scale_at(&follower->own, ticks),
	                            (uint64_t)((double)first->ps_per_tick *
	                                       (1 + fmax(-MOST_SLEW, fmin(slew, MOST_SLEW))))};
}
