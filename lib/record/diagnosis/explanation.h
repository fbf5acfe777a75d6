/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The words of one row, and the phrases that they share. */

#include <inttypes.h>

#include "base/units.h"
#include "record/diagnosis/findings.h"

/* The caller frees them. */
struct explanation {
	char *place, *evidence, *advice;
};

typedef struct explanation explain_fn(const struct run_evidence *run,
                                      const struct finding *finding);

static inline double percent(double part, double whole)
{
	return whole > 0 ? fmin(100 * part / whole, 100) : 0;
}

static inline double of_job(const struct finding *finding, double time)
{
	return percent(time, finding->usage.elapsed);
}

static inline struct quantity_text time_text(double ps)
{
	struct quantity_text time;

	if (ps >= PS_PER_MS)
		g_snprintf(time.text, sizeof(time.text), "%.1f ms", ps / PS_PER_MS);
	else
		g_snprintf(time.text, sizeof(time.text), "%.1f us", ps / PS_PER_US);
	return time;
}

struct count_text {
	char text[40];
};

/* "1 frame", "2 frames". */
static inline struct count_text count_text(uint64_t count, const char *noun)
{
	struct count_text out;

	g_snprintf(out.text, sizeof(out.text), "%" PRIu64 " %s%s", count, noun,
	           count == 1 ? "" : "s");
	return out;
}

static inline char *port_place(const struct run_evidence *run, uint32_t port)
{
	return test_port_place(run->plan, port);
}

static inline char *link_place(const struct link_load *link)
{
	return g_strdup_printf("%s port %" PRId64 " to %s", link->switch_name, link->number,
	                       link->peer);
}

static inline char *qp_place(const struct run_evidence *run, uint32_t qp)
{
	g_autofree char *name = qp_map_describe(run->qp_map, qp);

	return g_strdup_printf("test port %s, %s",
	                       run->plan->ports[qp_map_port(run->qp_map, qp)].name, name);
}

/* The QP that waited longest in some way; or, if none did, the job's busiest port. */
static inline char *waiting_place(const struct run_evidence *run, const struct usage *usage,
                                  const struct spread *waits)
{
	return waits->most > 0 ? qp_place(run, waits->at) : port_place(run, usage->line.port);
}

static inline const struct nic_port_settings *port_settings(const struct run_evidence *run,
                                                            uint32_t port)
{
	return &run->plan->ports[port].settings;
}

/* NULL on real ports. */
static inline const struct fabric_settings *fabric_of(const struct run_evidence *run)
{
	return run->options->testbed->devices ? NULL : run->options->testbed->fabric;
}
