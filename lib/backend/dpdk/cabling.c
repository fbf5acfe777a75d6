/* SPDX-License-Identifier: BSD-3-Clause */
#include "backend/dpdk/cabling.h"

static bool locate_ports(const struct device_settings *settings, const struct plan *plan,
                         uint32_t *found, GError **error)
{
	for (uint32_t i = 0; i < plan->port_count; i++) {
		const struct plan_port *port = &plan->ports[i];

		found[i] = device_settings_find(settings, port->location);
		if (found[i] == NO_INDEX)
			return input_error(
				error,
				"port \"%s\": the testbed has no location \"%s\"; give the port "
				"the `location` of one of the testbed's `ports`, such as \"%s\"",
				port->name, port->location, settings->ports[0].location);
		for (uint32_t j = 0; j < i; j++)
			if (found[j] == found[i])
				return input_error(
					error, "port \"%s\": port \"%s\" is at location \"%s\" too",
					port->name, plan->ports[j].name, port->location);
	}
	return true;
}

static bool check_groups(const struct device_settings *settings, const struct qp_map *qp_map,
                         const uint32_t *found, GError **error)
{
	for (uint32_t i = 0; i < qp_map->plan->nic_count; i++) {
		const struct plan_nic *nic = &qp_map->plan->nics[i];
		const struct plan_nic *first = &qp_map->plan->nics[qp_map->nic_groups[i]];

		if (settings->ports[found[nic->port]].process !=
		    settings->ports[found[first->port]].process)
			return input_error(
				error,
				"NICs \"%s\" and \"%s\" serve one rank or host, so their "
				"ports must belong to one process",
				first->name, nic->name);
	}
	return true;
}

struct cables {
	const struct device_settings *settings;
	const struct qp_map *qp_map;
	const uint32_t *found;
};

static bool check_cable(const void *context, uint32_t qp, GError **error)
{
	const struct cables *cables = context;
	const struct qp_map *qp_map = cables->qp_map;
	const struct plan *plan = qp_map->plan;
	const struct plan_nic *near = &plan->nics[qp_map_nic(qp_map, qp)];
	const struct plan_nic *far = &plan->nics[qp_map_nic(qp_map, qp_map_peer(qp_map, qp))];
	const struct port_settings *port = &cables->settings->ports[cables->found[near->port]];

	if (port->kind != DEVICE_RING || port->cable_peer == cables->found[far->port])
		return true;
	if (near->port == far->port)
		return input_error(
			error,
			"NICs \"%s\" and \"%s\" exchange traffic but are both on port \"%s\", and "
			"a back-to-back cable (%s) cannot return a frame to the port that sent it; "
			"put the NICs on opposite ports, or use a switch",
			near->name, far->name, plan->ports[near->port].name, port->device);
	return input_error(error,
	                   "NICs \"%s\" and \"%s\" exchange traffic, but %s does not lead "
	                   "from port \"%s\" to port \"%s\"",
	                   near->name, far->name, port->device, plan->ports[near->port].name,
	                   plan->ports[far->port].name);
}

bool dpdk_check_cabling(const struct device_settings *settings, const struct qp_map *qp_map,
                        GError **error)
{
	g_autofree uint32_t *found = g_new(uint32_t, qp_map->plan->port_count);

	return locate_ports(settings, qp_map->plan, found, error) &&
	       qp_map_visit_pairs(qp_map, check_cable, &(struct cables){settings, qp_map, found},
	                          error) &&
	       check_groups(settings, qp_map, found, error);
}
