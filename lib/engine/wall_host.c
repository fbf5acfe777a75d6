/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/wall.h"

struct wall_host *wall_host_open(const struct testbed *testbed, GError **error)
{
	struct port_host *ports = port_host_open(testbed->devices, 0, MAX_WORKERS, error);

	return ports ? g_memdup2(&(struct wall_host){ports}, sizeof(struct wall_host)) : NULL;
}

void wall_host_close(struct wall_host *host)
{
	if (host)
		port_host_close(host->ports);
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
