/* SPDX-License-Identifier: BSD-3-Clause */
/* The process's ports, and the choice between running alone and leading a cluster. */

#include "engine/cluster.h"
#include "engine/cluster_leader.h"
#include "engine/wall_cabling.h"

struct bell *control_bell(void)
{
	static struct bell bell;

	return &bell;
}

struct wall_host *local_host_open(const struct testbed *testbed, GError **error)
{
	g_autoptr(port_host_t) ports = port_host_new(
		&(struct host_request){testbed->devices, SYSFS_ROOT, cluster_process(),
	                               .default_workers = MAX_WORKERS},
		error);

	if (!ports || !port_host_open(ports, error))
		return NULL;

	struct wall_host host = {.max_frames = g_new0(uint32_t, ports->settings->port_count)};

	for (uint32_t i = 0; i < ports->settings->port_count; i++)
		if (port_host_owns(ports, i))
			host.max_frames[i] = ports->devices[i].max_frame;
	host.ports = g_steal_pointer(&ports);
	return g_memdup2(&host, sizeof(host));
}

void local_host_close(struct wall_host *host)
{
	if (!host)
		return;
	port_host_free(host->ports);
	g_free(host->max_frames);
	g_free(host);
}

static bool check_testbed(const struct device_settings *settings, GError **error)
{
	g_autofree bool *has_port = g_new0(bool, settings->process_count);

	if (settings->process_count != cluster_size())
		return input_error(error,
		                   "the testbed's ports are for %u process%s, but %u %s running; "
		                   "start it with `mpirun -n %u`, or change the ports' `process`",
		                   settings->process_count,
		                   settings->process_count == 1 ? "" : "es", cluster_size(),
		                   cluster_size() == 1 ? "is" : "are", settings->process_count);
	for (uint32_t i = 0; i < settings->port_count; i++) {
		has_port[settings->ports[i].process] = true;
		if (settings->ports[i].speed_gbps != 0)
			return input_error(error,
			                   "ports[%u].speed_gbps: applies only to `rocemu switch`; "
			                   "a run takes its speeds from the config",
			                   i);
	}
	for (uint32_t i = 0; i < settings->process_count; i++)
		if (!has_port[i])
			return input_error(error, "ports: none belongs to process %u", i);
	return true;
}

struct wall_host *wall_host_open(const struct testbed *testbed, GError **error)
{
	if (!check_testbed(testbed->devices, error))
		return NULL;
	return cluster_size() > 1 ? cluster_host_open(testbed, error)
	                          : local_host_open(testbed, error);
}

void wall_host_close(struct wall_host *host)
{
	if (cluster_size() > 1)
		cluster_host_close(host);
	else
		local_host_close(host);
}

uint32_t wall_host_max_frame(const struct wall_host *host)
{
	uint32_t least = UINT32_MAX;

	for (uint32_t i = 0; i < host->ports->settings->port_count; i++)
		least = MIN(least, host->max_frames[i]);
	return least;
}

bool wall_host_accepts(const struct wall_host *host, const struct layout *layout, GError **error)
{
	const struct device_settings *settings = host->ports->settings;

	if (!wall_check_cabling(settings, layout, error))
		return false;
	for (uint32_t i = 0; i < layout->plan->port_count; i++) {
		const struct plan_port *port = &layout->plan->ports[i];
		uint32_t found = device_settings_find(settings, port->location);

		if (layout_max_frame(layout, i) > host->max_frames[found])
			return input_error(
				error,
				"port \"%s\": its longest frame is %u bytes, but %s carries "
				"only %u; lower the IB MTU or frame size, or raise the "
				"device's MTU",
				port->name, layout_max_frame(layout, i),
				settings->ports[found].device, host->max_frames[found]);
	}
	return true;
}

struct clock *wall_clock_new(struct wall_host *host, const struct clock_request *request,
                             GError **error)
{
	if (!wall_host_accepts(host, request->layout, error))
		return NULL;
	return cluster_size() > 1 ? cluster_clock_new(host, request, error)
	                          : local_clock_new(host, request, error);
}
