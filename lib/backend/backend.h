/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What runs shards: the built-in fabric in virtual time, or poll cores on DPDK ports. A shard
 * is a set of NICs and ranks that one thread runs at a time. All calls come from the control
 * thread.
 */

#include "metrics/table.h"
#include "plan/qp_map.h"
#include "plan/testbed.h"
#include "shard/set.h"

struct backend;

/* Takes copies of frames on the control thread; `frame` is valid during the call only. */
struct frame_sink {
	void (*put)(struct frame_sink *sink, uint32_t port, bool received,
	            const struct frame *frame);
};

struct backend_request {
	const struct qp_map *qp_map;
	/* In virtual time QPs count straight into these, the snapshot's own. Else NULL. */
	struct qp_state *qp_states;
	bool unshaped;
	unsigned threads;
	time_ps series_interval;     /* 0: none */
	struct record_sink *records; /* these three are called from poll(), on the control thread */
	struct frame_sink *frames;
	struct row_sink *rows;
};

struct backend_verdict {
	bool generator_limited;
	uint64_t records_lost;
	uint64_t captured_frames_lost;
};

typedef void shard_fn(struct shard *shard, time_ps now, void *argument);

struct backend_ops {
	const char *name;
	/* Where shard `index` is to put its records. */
	struct record_sink *(*records)(struct backend *backend, uint32_t index);
	/* Time zero. The shards outlive the backend. */
	bool (*start)(struct backend *backend, struct shard **shards, GError **error);
	time_ps (*now)(struct backend *backend);
	/* Let about a millisecond of real time pass, or until `limit`, and deliver what came. */
	bool (*poll)(struct backend *backend, time_ps limit, GError **error);
	/* Run `fn` for every shard, each on its own thread and perhaps at once, and wait. */
	void (*call)(struct backend *backend, shard_fn *fn, void *argument);
	/* When a command given now can first take effect on every shard together. */
	time_ps (*soonest)(struct backend *backend);
	/* Whether frames that were sent have had time to arrive. */
	bool (*is_quiet)(struct backend *backend);
	/* Copy what the port sends or receives to request.frames, or stop doing so. */
	void (*set_capture)(struct backend *backend, uint32_t port, bool sent, bool received);
	void (*set_link)(struct backend *backend, uint32_t port, bool up);
	/* Switches between two ports, or 0 if unknown. */
	unsigned (*hop_count)(struct backend *backend, uint32_t from, uint32_t to);
	/* Add what devices count (drops, hardware pauses) to the shards' counters. */
	void (*add_counters)(struct backend *backend, struct port_counters *ports);
	/* Totals so far: the backend's own tables, and its verdict. */
	void (*report)(struct backend *backend, struct row_sink *rows,
	               struct backend_verdict *verdict);
	void (*free)(struct backend *backend);
	/* Optional: whether nothing will ever happen again without a command. */
	bool (*is_stalled)(struct backend *backend);
	/* Optional: give the command to other processes' shards, and add their answers. */
	void (*relay)(struct backend *backend, const struct shard_command *command,
	              struct snapshot *snapshot);
	/* Optional: fails if a process has been lost, so that answers lack its share. */
	bool (*is_whole)(struct backend *backend, GError **error);
};

struct backend {
	const struct backend_ops *ops;
	struct shard_placement placement;
	const struct qp_map *qp_map;
	struct shard_set *shards; /* once it has started */
};

/* Builds the shards and starts them. Even if that fails, some may be running. */
bool backend_start(struct backend *backend, const struct backend_request *request, bool wall,
                   GError **error);
void backend_free(struct backend *backend);

/* Returns when every shard has carried it out. Only the reports need a `snapshot`. */
void backend_command(struct backend *backend, const struct shard_command *command,
                     struct snapshot *snapshot);

struct backend *virtual_backend_new(const struct testbed *testbed,
                                    const struct backend_request *request, GError **error);

/* The process's EAL, devices and pools. Only one may ever be opened. */
struct dpdk_host;
struct dpdk_host *devices_open(const struct testbed *testbed, GError **error);
void devices_close(struct dpdk_host *host);

/* The longest frame, without FCS, that every device carries. */
uint32_t devices_max_frame(const struct dpdk_host *host);

/* Refuses a plan that the devices or their cables cannot carry. It leaves a running backend alone.
 */
bool devices_accepts(const struct dpdk_host *host, const struct qp_map *qp_map, GError **error);

/* One at a time. Refuses what wall_host_accepts() does. Sends nothing before start(). */
struct backend *devices_backend_new(struct dpdk_host *host, const struct backend_request *request,
                                    GError **error);
