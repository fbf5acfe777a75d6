/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The parts of the wall clock. Others see it through engine/clock.h. */

#include "engine/clock.h"
#include "engine/worker.h"

struct wall_host {
	struct port_host *ports;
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
	struct bell bell;
	GArray *records; /* taken from the workers, and not yet delivered */
};

/* Check the plan against the devices, share its NICs among the workers, and give those lanes. */
bool wall_place(struct wall_clock *wall, GError **error);
void wall_unplace(struct wall_clock *wall);

/* Run `fn` for every worker, on its own thread once that has started, and wait. */
void wall_visit(struct wall_clock *wall, worker_fn *fn, void *argument);

/* The clock's operations of the same names. */
bool wall_is_quiet(struct clock *clock);
void wall_add_counters(struct clock *clock, struct port_counters *ports);
void wall_report(struct clock *clock, struct row_sink *rows, struct clock_verdict *verdict);
