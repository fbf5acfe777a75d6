/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which CPUs poll which ports. */

#include <hwloc.h>

#include "port/settings.h"

struct poll_core {
	int cpu;  /* -1: the kernel may move it */
	int node; /* -1: any */
};

struct port_workers {
	uint32_t count; /* 0 for a port of another process */
	uint32_t workers[MAX_WORKERS];
};

struct core_plan {
	uint32_t worker_count;
	struct poll_core workers[MAX_WORKERS];
	struct port_workers *ports; /* indexed like the settings */
};

struct core_request {
	const struct device_settings *settings;
	const int *node_of_port; /* -1 where it is not known */
	uint32_t process;
	uint32_t default_limit; /* the most workers to start if the testbed does not say */
	hwloc_topology_t topology;
	hwloc_const_cpuset_t usable; /* what to choose from, where the testbed names no CPUs */
};

struct core_plan *core_plan_new(const struct core_request *request, GError **error);

/* For this machine, and the CPUs that the calling thread may use. */
struct core_plan *core_plan_here(const struct device_settings *settings, const char *sysfs,
                                 uint32_t process, uint32_t default_limit, GError **error);
void core_plan_free(struct core_plan *plan);

/* The locations of the ports that a worker serves, with commas between. */
char *core_plan_locations(const struct core_plan *plan, const struct device_settings *settings,
                          uint32_t worker);

/* Pin the calling thread, if the core is a fixed one. */
void poll_core_enter(const struct poll_core *core);
