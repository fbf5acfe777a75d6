/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Shards on poll cores and DPDK ports, on the wall clock. */

#include "backend/backend.h"
#include "backend/dpdk/worker.h"

struct dpdk_host {
	struct port_host *ports;
	uint32_t *max_frames; /* of each port of the testbed; a follower knows only its own */
};

struct dpdk_backend {
	struct backend backend;
	struct port_host *host;
	struct backend_request request;
	const struct plan *plan;
	struct dpdk_port *ports; /* indexed like the plan's */
	struct worker *workers[MAX_WORKERS];
	uint32_t worker_count;
	bool running;
	struct time_scale scale;
	GArray *records; /* taken from the workers, and not yet delivered */
	time_ps next_link_check;
};

/* The functions of backend/devices.h, for this process's ports alone. */
struct dpdk_host *dpdk_host_open(const struct testbed *testbed, uint32_t process, GError **error);
void dpdk_host_close(struct dpdk_host *host);
struct backend *dpdk_backend_new(struct dpdk_host *host, const struct backend_request *request,
                                 GError **error);

/* Keep a local backend's time by this scale. Without one, it starts from zero. */
void dpdk_set_scale(struct backend *backend, const struct time_scale *scale);

/* Share the NICs of a plan that was accepted among the workers, and give those shares. */
bool dpdk_place(struct dpdk_backend *dpdk, GError **error);
void dpdk_unplace(struct dpdk_backend *dpdk);

/* Run `fn` for every worker, on its own thread once that has started, and wait. */
void dpdk_visit(struct dpdk_backend *dpdk, worker_fn *fn, void *argument);

/* links.c: the first two refuse a link that is slower than the plan's port. */
bool dpdk_check_speed(struct device *device, const struct plan_port *port, GError **error);
bool dpdk_await_links(struct dpdk_backend *dpdk, GError **error);
/* If a check is due, or a QP has failed, put what has changed at the head of `records`. */
void dpdk_watch_links(struct dpdk_backend *dpdk);

/* pauses.c: the first says whether the NIC was changed; the second warns if it is not as asked. */
bool dpdk_set_pauses(const struct dpdk_backend *dpdk, struct dpdk_port *port);
void dpdk_read_pauses(const struct dpdk_backend *dpdk, struct dpdk_port *port);

/* The backend's operations of the same names. */
void dpdk_set_link(struct backend *backend, uint32_t index, bool up);
bool dpdk_is_quiet(struct backend *backend);
void dpdk_add_counters(struct backend *backend, struct port_counters *ports);
void dpdk_add_warnings(struct backend *backend, GPtrArray *warnings);
void dpdk_report(struct backend *backend, struct row_sink *rows, struct backend_verdict *verdict);
