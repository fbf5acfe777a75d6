/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What runs stations: the built-in fabric in virtual time, or poll cores on DPDK ports. A station
 * is a set of NICs and ranks that one thread runs at a time. All calls come from the control
 * thread.
 */

#include "engine/layout.h"
#include "engine/snapshot.h"
#include "engine/testbed.h"
#include "metrics/table.h"

struct station;
struct clock;
struct order;

/* Which station owns what. The clock fills it in. */
struct placement {
	uint32_t station_count;
	uint32_t *station_of_nic; /* NICs with the same group must share one; NO_INDEX: elsewhere */
	uint32_t *station_of_port; /* the one that runs its raw flows; NO_INDEX: another process */
};

/* Takes copies of frames on the control thread; `frame` is valid during the call only. */
struct frame_sink {
	void (*put)(struct frame_sink *sink, uint32_t port, bool received,
	            const struct frame *frame);
};

struct clock_request {
	const struct layout *layout;
	/* In virtual time QPs count straight into these, the snapshot's own. Else NULL. */
	struct qp_state *qp_states;
	bool unshaped;
	unsigned threads;
	time_ps series_interval;     /* 0: none */
	struct record_sink *records; /* these three are called from poll(), on the control thread */
	struct frame_sink *frames;
	struct row_sink *rows;
};

struct clock_verdict {
	bool generator_limited;
	uint64_t records_lost;
	uint64_t captured_frames_lost;
};

typedef void station_fn(struct station *station, time_ps now, void *argument);

struct clock_ops {
	const char *name;
	/* Where station `index` is to put its records. */
	struct record_sink *(*records)(struct clock *clock, uint32_t index);
	/* Time zero. The stations outlive the clock. */
	bool (*start)(struct clock *clock, struct station **stations, GError **error);
	time_ps (*now)(struct clock *clock);
	/* Let about a millisecond of real time pass, or until `limit`, and deliver what came. */
	bool (*poll)(struct clock *clock, time_ps limit, GError **error);
	/* Run `fn` for every station, each on its own thread and perhaps at once, and wait. */
	void (*call)(struct clock *clock, station_fn *fn, void *argument);
	/* When an order given now can first take effect on every station together. */
	time_ps (*soonest)(struct clock *clock);
	/* Whether frames that were sent have had time to arrive. */
	bool (*is_quiet)(struct clock *clock);
	/* Copy what the port sends or receives to request.frames, or stop doing so. */
	void (*tap)(struct clock *clock, uint32_t port, bool sent, bool received);
	void (*set_link)(struct clock *clock, uint32_t port, bool up);
	/* Switches between two ports, or 0 if unknown. */
	unsigned (*hop_count)(struct clock *clock, uint32_t from, uint32_t to);
	/* Add what devices count (drops, hardware pauses) to the stations' counters. */
	void (*add_counters)(struct clock *clock, struct port_counters *ports);
	/* Totals so far: the clock's own tables, and its verdict. */
	void (*report)(struct clock *clock, struct row_sink *rows, struct clock_verdict *verdict);
	void (*free)(struct clock *clock);
	/* Optional: whether nothing will ever happen again without a command. */
	bool (*is_stalled)(struct clock *clock);
	/* Optional: give the order to other processes' stations, and add their answers. */
	void (*relay)(struct clock *clock, const struct order *order, struct snapshot *snapshot);
	/* Optional: fails if a process has been lost, so that answers lack its share. */
	bool (*is_whole)(struct clock *clock, GError **error);
};

struct clock {
	const struct clock_ops *ops;
	struct placement placement;
};

struct clock *virtual_clock_new(const struct testbed *testbed, const struct clock_request *request,
                                GError **error);

/* The process's EAL, devices and pools. Only one may ever be opened. */
struct wall_host;
struct wall_host *wall_host_open(const struct testbed *testbed, GError **error);
void wall_host_close(struct wall_host *host);

/* The longest frame, without FCS, that every device carries. */
uint32_t wall_host_max_frame(const struct wall_host *host);

/* Refuses a plan that the devices or their cables cannot carry. It leaves a running clock alone. */
bool wall_host_accepts(const struct wall_host *host, const struct layout *layout, GError **error);

/* One at a time. Refuses what wall_host_accepts() does. Sends nothing before start(). */
struct clock *wall_clock_new(struct wall_host *host, const struct clock_request *request,
                             GError **error);
