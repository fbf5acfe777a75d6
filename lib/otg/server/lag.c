/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/lag.h"

#include "base/log.h"

#define SAMPLE_PERIOD_US (G_USEC_PER_SEC / 10)

/* A lag matters if it is both this long and this share of the wall time. */
#define LEAST_LAG_S 0.1
#define LEAST_LAG_SHARE 0.1

/* During a workload or an advance the clock runs as fast as it can, and has no pace to keep. */
static bool flows_follow_wall_clock(struct session *session)
{
	enum run_state workload = session_workload_state(session);
	uint32_t count = plan_flow_count(session_qp_map(session)->plan);

	if (!count || workload == RUN_STARTED || workload == RUN_STOPPING ||
	    session_is_advancing(session))
		return false;

	g_autofree bool *running = session_running_flows(session);

	return memchr(running, true, count);
}

static double lag_seconds(const struct lag *lag)
{
	double seconds = lag->wall_s - lag->virtual_s;

	return seconds >= LEAST_LAG_S && seconds >= LEAST_LAG_SHARE * lag->wall_s ? seconds : 0;
}

static char *describe(const struct lag *lag)
{
	return g_strdup_printf(
		"virtual time is %.2f s behind the wall clock: the flows have run for %.3f s in "
		"%.2f s, so counters that are read after a sleep are too low. Wait for the flows "
		"to stop, use /rocemu/clock/advance in place of the sleep, serve with "
		"--fast-forward, or lower the ports' speeds or the flows' rates",
		lag_seconds(lag), lag->virtual_s, lag->wall_s);
}

static void take_sample(struct lag *lag, struct session *session)
{
	int64_t now_us = g_get_monotonic_time();
	time_ps now = session_now(session);
	bool running = flows_follow_wall_clock(session);

	/* A workload that starts again sets the clock back. */
	if (lag->flows_ran && now >= lag->sampled_at) {
		lag->wall_s += (double)(now_us - lag->sampled_us) / G_USEC_PER_SEC;
		lag->virtual_s += (double)(now - lag->sampled_at) / PS_PER_S;
		lag->is_unreported = true;
	} else if (running) {
		*lag = (struct lag){0};
	}
	lag->sampled_us = now_us;
	lag->sampled_at = now;
	lag->flows_ran = running;
	if (lag_seconds(lag) > 2 * lag->logged_s) {
		g_autofree char *text = describe(lag);

		log_warning("%s", text);
		lag->logged_s = lag_seconds(lag);
	}
}

void lag_tick(struct lag *lag, struct session *session)
{
	if (g_get_monotonic_time() - lag->sampled_us >= SAMPLE_PERIOD_US)
		take_sample(lag, session);
}

char *lag_take_warning(struct lag *lag, struct session *session)
{
	take_sample(lag, session);

	bool warns = lag->is_unreported && lag_seconds(lag);

	lag->is_unreported = false;
	return warns ? describe(lag) : NULL;
}
