/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The parts of the wall clock. Others see it through engine/clock.h. */

#include "engine/clock.h"
#include "engine/worker.h"

struct wall_host {
	struct port_host *ports;
	uint32_t *max_frames; /* of each port of the testbed; a follower knows only its own */
};

struct wall_clock {
	struct clock clock;
	struct port_host *host;
	struct clock_request request;
	const struct plan *plan;
	struct wall_port *ports; /* indexed like the plan's */
	struct worker *workers[MAX_WORKERS];
	uint32_t worker_count;
	bool running;
	struct time_scale scale;
	GArray *records; /* taken from the workers, and not yet delivered */
};

/* The functions of engine/clock.h, for this process's ports alone. */
struct wall_host *local_host_open(const struct testbed *testbed, GError **error);
void local_host_close(struct wall_host *host);
struct clock *local_clock_new(struct wall_host *host, const struct clock_request *request,
                              GError **error);

/* Keep a local clock's time by this scale. Without one, it starts from zero. */
void wall_set_scale(struct clock *clock, const struct time_scale *scale);

/* Share the NICs of a plan that was accepted among the workers, and give those lanes. */
bool wall_place(struct wall_clock *wall, GError **error);
void wall_unplace(struct wall_clock *wall);

/* Run `fn` for every worker, on its own thread once that has started, and wait. */
void wall_visit(struct wall_clock *wall, worker_fn *fn, void *argument);

/* The clock's operations of the same names. */
bool wall_is_quiet(struct clock *clock);
void wall_add_counters(struct clock *clock, struct port_counters *ports);
void wall_report(struct clock *clock, struct row_sink *rows, struct clock_verdict *verdict);
