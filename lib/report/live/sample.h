/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the live view shows at one moment. Once it is published, it never changes. */

#include <glib.h>

#include "metrics/counters.h"

#define LIVE_PRIORITIES 8

struct live_totals {
	uint64_t frames_tx, frames_rx, bytes_tx, bytes_rx;
	uint64_t pause_frames_tx, pause_frames_rx, ecn_ce_rx, drops;
	double paused_s[LIVE_PRIORITIES];
};

/* Per second of the testbed's clock. */
struct live_rates {
	double tx_gbps, rx_gbps;
	double paused_pct; /* of the most paused priority */
	double pause_frames_rx, ecn_ce_rx, drops;
};

struct live_port {
	char *name;
	bool link_up;
	struct live_totals totals;
	struct live_rates rates;
};

enum live_place {
	LIVE_AT_PORTS,
	LIVE_IN_FABRIC, /* the built-in one; the drops of a real switch cannot be seen */
	LIVE_PLACES,
};

struct live_sample {
	double elapsed_s; /* by the wall clock, since the view began */
	double testbed_s; /* for which the totals have been counted */
	double progress;  /* from 0 to 1, or NaN */
	bool is_virtual;
	uint64_t drops[LIVE_PLACES][DROP_REASON_COUNT];
	double fabric_drop_rate;
	uint32_t port_count;
	struct live_port *ports;
};

/* A counted copy, with the rates since `earlier`, whose ports must be the first of the sample's. */
const struct live_sample *live_sample_with_rates(const struct live_sample *sample,
                                                 const struct live_sample *earlier);

const struct live_sample *live_sample_ref(const struct live_sample *sample);
void live_sample_unref(const struct live_sample *sample);

/* Frees the ports of a sample that is not counted, and zeroes it. */
void live_sample_clear(struct live_sample *sample);

const char *live_place_name(enum live_place place);

/* How many places there are that the sample knows of. */
static inline enum live_place live_place_count(const struct live_sample *sample)
{
	return sample->is_virtual ? LIVE_PLACES : LIVE_IN_FABRIC;
}
