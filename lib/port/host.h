/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* All that one process holds of DPDK: its environment, devices, poll cores and pools. */

#include "port/device.h"
#include "port/placement.h"
#include "port/sysfs.h"
#include "port/tsc.h"

typedef struct port_host {
	const struct device_settings *settings;
	uint32_t process;
	struct core_plan *cores;
	struct device *devices; /* indexed like the settings; other processes' stay closed */
	struct rte_mempool *send_pools[MAX_WORKERS];
	const uint8_t *pattern; /* in their buffers */
	uint32_t longest_frame; /* that any device carries */
	struct tsc_sample opened;
	bool eal_started;
	bool has_memif;
} port_host_t;

struct host_request {
	const struct device_settings *settings;
	const char *sysfs;
	uint32_t process;
	uint32_t default_workers; /* the most to use if the testbed does not say */
	uint32_t queued_rings;    /* how many receive rings' worth of frames the program may keep */
};

/* Places the cores and sizes the pools, but touches no device. */
struct port_host *port_host_new(const struct host_request *request, GError **error);
size_t port_host_memory(const struct port_host *host);

/* Starts DPDK and the devices. */
bool port_host_open(struct port_host *host, GError **error);

/* Fill the buffers for sending with a run's pattern. No poller may be running. */
void port_host_set_pattern(struct port_host *host, const uint8_t *pattern);

/* Says on stderr if buffers have gone missing. */
void port_host_free(struct port_host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(port_host_t, port_host_free)

static inline bool port_host_owns(const struct port_host *host, uint32_t port)
{
	return host->settings->ports[port].process == host->process;
}

/* Whether pollers are about to run, or have all stopped. */
void port_host_set_polling(struct port_host *host, bool polling);
