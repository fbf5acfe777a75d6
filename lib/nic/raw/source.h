/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Starting, stopping and changing one raw flow, at the port that sends it. */

#include "nic/raw/counters.h"
#include "nic/raw/settings.h"
#include "nic/settings.h"

struct nic_port;
struct raw_source;

struct raw_source *raw_source_new(const struct raw_flow_settings *settings, uint32_t flow,
                                  struct nic_port *port,
                                  const struct nic_port_settings *port_settings);
void raw_source_free(struct raw_source *source);

/* These do for one flow what flow.h says. */
void raw_source_set_phase(struct raw_source *source, time_ps phase);
bool raw_source_start(struct raw_source *source, time_ps at);
void raw_source_stop(struct raw_source *source);
void raw_source_pause(struct raw_source *source, time_ps now);
void raw_source_set_load(struct raw_source *source, const struct raw_load *load, time_ps now);
void raw_source_reset(struct raw_source *source);
time_ps raw_source_end(const struct raw_source *source, time_ps now);
void raw_source_add_counters(const struct raw_source *source, time_ps now,
                             struct raw_flow_counters *totals, struct raw_flow_counters *buckets);

bool raw_source_is_running(const struct raw_source *source, time_ps now);

/* A flow of one priority sends only so many more frames. UINT64_MAX lifts that limit. */
void raw_source_hold(struct raw_source *source, uint64_t frames);
