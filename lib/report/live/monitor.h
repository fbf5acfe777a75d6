/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The totals of the live view, over all the sessions of a command, and the latest sample of them.
 * Any thread may take that sample. All other calls are for the thread that runs the session.
 */

#include "report/live/sample.h"

struct live_monitor;

/* `show` may be NULL. It is given each new sample, on the thread that runs the session. */
struct live_monitor *live_monitor_new(void (*show)(const struct live_sample *sample));
void live_monitor_free(struct live_monitor *monitor);

/* A port is known by its name. These three add what has happened since they were last called. */
void live_monitor_add_port(struct live_monitor *monitor, const char *name, bool link_up,
                           const struct port_counters *growth);
void live_monitor_add_time(struct live_monitor *monitor, time_ps passed, bool is_virtual);
void live_monitor_add_fabric_drops(struct live_monitor *monitor, const uint64_t *growth);

/* Whether it is time for a new sample. */
bool live_monitor_is_due(const struct live_monitor *monitor);

/* The longer that reading the counters took, the later the next sample is due. */
void live_monitor_publish(struct live_monitor *monitor, double progress, gint64 reading_us);

/* Begin again, with no ports. */
void live_monitor_reset(struct live_monitor *monitor);

/* These return references. The rates of the second are the means since the beginning. */
const struct live_sample *live_monitor_latest(struct live_monitor *monitor);
const struct live_sample *live_monitor_overall(struct live_monitor *monitor);
