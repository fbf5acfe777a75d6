/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* All that one process holds of DPDK: its environment, devices, poll cores and pools. */

#include "port/device.h"
#include "port/placement.h"
#include "port/tsc.h"

struct port_host {
	const struct device_settings *settings;
	uint32_t process;
	struct core_plan *cores;
	struct device
		*devices; /* indexed like the settings; those of other processes stay closed */
	struct rte_mempool *send_pools[MAX_WORKERS];
	uint32_t longest_frame; /* that any device carries */
	struct tsc_sample opened;
	bool eal_started;
	bool has_memif;
};

/* `default_workers`: the most to use if the testbed does not say. */
struct port_host *port_host_open(const struct device_settings *settings, uint32_t process,
                                 uint32_t default_workers, GError **error);

/* Says on stderr if buffers have gone missing. */
void port_host_close(struct port_host *host);

static inline bool port_host_owns(const struct port_host *host, uint32_t port)
{
	return host->settings->ports[port].process == host->process;
}

/* Whether pollers are about to run, or have all stopped. */
void port_host_set_polling(struct port_host *host, bool polling);
