/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * What runs shards: the built-in fabric in virtual time, or poll cores on DPDK ports. All calls
 * come from the control thread, unless they say otherwise.
 */

#include "fabric/path.h"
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
	/* In virtual time QPs count straight into this. Else NULL. */
	struct snapshot *snapshot;
	bool unshaped, counts_paths;
	bool fast_forward; /* asked for by an option, whatever the testbed says */
	bool is_restart;   /* of the last plan, so links stay as they are, and are not waited for */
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
	/* Optional: these shards are about to be called with a command of this kind. */
	void (*expect_command)(struct backend *backend, const GArray *shards,
	                       enum command_kind kind);
	/* Run `fn` for the shards of these indexes, each on its own thread, and wait. */
	void (*call)(struct backend *backend, const GArray *shards, shard_fn *fn, void *argument);
	/* As struct shard_waker's. On devices, a poll core may call it. */
	void (*wake)(struct backend *backend, uint32_t shard, time_ps at);
	/* When a command given now can first take effect on every shard together. */
	time_ps (*soonest)(struct backend *backend);
	/* Whether frames that were sent have had time to arrive. */
	bool (*is_quiet)(struct backend *backend);
	/* Copy what the port sends or receives to request.frames, or stop doing so. */
	void (*set_capture)(struct backend *backend, uint32_t port, bool sent, bool received);
	void (*set_link)(struct backend *backend, uint32_t port, bool up);
	/* Switches between two ports, or 0 if unknown. */
	unsigned (*hop_count)(struct backend *backend, uint32_t from, uint32_t to,
	                      time_ps *latency);
	/* Add what devices count (drops, hardware pauses) to the shards' counters. */
	void (*add_counters)(struct backend *backend, struct port_counters *ports);
	/* Totals so far: the backend's own tables, and its verdict. */
	void (*report)(struct backend *backend, struct row_sink *rows,
	               struct backend_verdict *verdict);
	void (*free)(struct backend *backend);
	/* In virtual time: when anything next happens without a command, or TIME_NEVER. */
	time_ps (*next_event)(struct backend *backend);
	/* In virtual time: as fabric_path(), fabric_begin_traffic() and fabric_futile_fault(). */
	void (*path)(struct backend *backend, uint32_t from, uint32_t to, uint16_t hash,
	             GArray *links);
	void (*begin_traffic)(struct backend *backend);
	char *(*futile_fault)(struct backend *backend);
	/* In virtual time: the fabric, with its counters up to date; and fabric_apply_settings().
	 */
	struct fabric *(*fabric)(struct backend *backend);
	void (*apply_fabric_settings)(struct backend *backend);
	/* Optional: the frames that fast-forward has counted. False if it is off. */
	bool (*frames_skipped)(struct backend *backend, uint64_t *frames);
	/* Optional: add, as strings, all that the devices have refused of this plan. */
	void (*add_warnings)(struct backend *backend, GPtrArray *warnings);
	/* Optional: give the command to other processes' shards, and add their answers. */
	void (*relay)(struct backend *backend, const struct shard_command *command,
	              struct snapshot *snapshot);
	/* Optional: fails if a process has been lost, so that answers lack its share. */
	bool (*is_whole)(struct backend *backend, GError **error);
};

struct backend {
	const struct backend_ops *ops;
	struct shard_placement placement;
	struct shard_waker waker;
	bool wall;
	bool is_clustered;        /* other processes have shards too */
	struct shard_set *shards; /* once it has started */
};

/* Builds the shards and starts them. Even if that fails, some may be running. */
bool backend_start(struct backend *backend, const struct backend_request *request, GError **error);
void backend_free(struct backend *backend);

/* Returns when every shard has carried it out. Only those that read counters need a `snapshot`. */
void backend_command(struct backend *backend, const struct shard_command *command,
                     struct snapshot *snapshot);
