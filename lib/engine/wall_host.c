/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/wall.h"

struct wall_host *wall_host_open(const struct testbed *testbed, GError **error)
{
	g_autoptr(port_host_t) ports =
		port_host_new(&(struct host_request){testbed->devices, SYSFS_ROOT,
	                                             .default_workers = MAX_WORKERS},
	                      error);

	if (!ports || !port_host_open(ports, error))
		return NULL;
	return g_memdup2(&(struct wall_host){g_steal_pointer(&ports)}, sizeof(struct wall_host));
}

void wall_host_close(struct wall_host *host)
{
	if (host)
		port_host_free(host->ports);
	g_free(host);
}

uint32_t wall_host_max_frame(const struct wall_host *host)
{
	uint32_t shortest = UINT32_MAX;

	for (uint32_t i = 0; i < host->ports->settings->port_count; i++)
		if (port_host_owns(host->ports, i))
			shortest = MIN(shortest, host->ports->devices[i].max_frame);
	return shortest;
}
