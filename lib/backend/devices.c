/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/devices.h"

#include "backend/dpdk/backend.h"
#include "backend/dpdk/cabling.h"
#include "backend/mpi/cluster.h"
#include "backend/mpi/leader.h"

static bool check_testbed(const struct device_settings *settings, GError **error)
{
	g_autofree bool *has_port = g_new0(bool, settings->process_count);

	if (settings->process_count != cluster_size())
		return input_error(
			error,
			"the testbed's ports are for %u process%s, but %u %s running; start rocemu "
			"with `mpirun -n %u`, or change the ports' `process`",
			settings->process_count, settings->process_count == 1 ? "" : "es",
			cluster_size(), cluster_size() == 1 ? "is" : "are",
			settings->process_count);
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
			return input_error(error,
			                   "ports: none belongs to process %u; number the ports' "
			                   "`process` from 0, without gaps",
			                   i);
	return true;
}

struct dpdk_host *devices_open(const struct testbed *testbed, GError **error)
{
	if (!check_testbed(testbed->devices, error))
		return NULL;
	return cluster_size() > 1 ? cluster_host_open(testbed, error)
	                          : dpdk_host_open(testbed, 0, error);
}

void devices_close(struct dpdk_host *host)
{
	if (cluster_size() > 1)
		cluster_host_close(host);
	else
		dpdk_host_close(host);
}

uint32_t devices_max_frame(const struct dpdk_host *host)
{
	uint32_t least = UINT32_MAX;

	for (uint32_t i = 0; i < host->ports->settings->port_count; i++)
		least = MIN(least, host->max_frames[i]);
	return least;
}

bool devices_accept(const struct dpdk_host *host, const struct qp_map *qp_map, GError **error)
{
	const struct device_settings *settings = host->ports->settings;

	if (!dpdk_check_cabling(settings, qp_map, error))
		return false;
	for (uint32_t i = 0; i < qp_map->plan->port_count; i++) {
		const struct plan_port *port = &qp_map->plan->ports[i];
		uint32_t found = device_settings_find(settings, port->location);

		if (qp_map_max_frame(qp_map, i) > host->max_frames[found])
			return input_error(
				error,
				"port \"%s\": its longest frame is %u bytes, but %s carries "
				"only %u; lower the IB MTU or frame size, or raise the "
				"device's MTU",
				port->name, qp_map_max_frame(qp_map, i),
				settings->ports[found].device, host->max_frames[found]);
		if (port_host_owns(host->ports, found) &&
		    !dpdk_check_speed(&host->ports->devices[found], port, error))
			return false;
	}
	return true;
}

struct backend *devices_backend_new(struct dpdk_host *host, const struct backend_request *request,
                                    GError **error)
{
	if (!devices_accept(host, request->qp_map, error))
		return NULL;
	return cluster_size() > 1 ? cluster_backend_new(host, request, error)
	                          : dpdk_backend_new(host, request, error);
}
