/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/wall_cabling.h"

static bool locate_ports(const struct device_settings *settings, const struct plan *plan,
                         uint32_t *found, GError **error)
{
	for (uint32_t i = 0; i < plan->port_count; i++) {
		const struct plan_port *port = &plan->ports[i];

		found[i] = device_settings_find(settings, port->location);
		if (found[i] == NO_INDEX)
			return input_error(error,
			                   "port \"%s\": the testbed has no location \"%s\"; it "
			                   "has %u ports, the first at \"%s\"",
			                   port->name, port->location, settings->port_count,
			                   settings->ports[0].location);
		for (uint32_t j = 0; j < i; j++)
			if (found[j] == found[i])
				return input_error(
					error, "port \"%s\": port \"%s\" is at location \"%s\" too",
					port->name, plan->ports[j].name, port->location);
	}
	return true;
}

static bool check_groups(const struct device_settings *settings, const struct layout *layout,
                         const uint32_t *found, GError **error)
{
	for (uint32_t i = 0; i < layout->plan->nic_count; i++) {
		const struct plan_nic *nic = &layout->plan->nics[i];
		const struct plan_nic *first = &layout->plan->nics[layout->nic_groups[i]];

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

static bool check_cables(const struct device_settings *settings, const struct layout *layout,
                         const uint32_t *found, GError **error)
{
	const struct plan *plan = layout->plan;

	for (uint32_t qp = 0; qp < layout->qp_count; qp++) {
		uint32_t peer = layout_qp_peer(layout, qp);

		if (peer == NO_INDEX)
			continue;

		const struct plan_nic *near = &plan->nics[layout_qp_nic(layout, qp)];
		const struct plan_nic *far = &plan->nics[layout_qp_nic(layout, peer)];
		const struct port_settings *port = &settings->ports[found[near->port]];

		if (port->kind != DEVICE_RING || port->cable_peer == found[far->port])
			continue;
		if (near->port == far->port)
			return input_error(
				error,
				"NICs \"%s\" and \"%s\" exchange traffic but are both on port "
				"\"%s\", and a back-to-back cable (%s) cannot reflect it; put them "
				"on opposite ports, or use a switch",
				near->name, far->name, plan->ports[near->port].name, port->device);
		return input_error(error,
		                   "NICs \"%s\" and \"%s\" exchange traffic, but %s does not lead "
		                   "from port \"%s\" to port \"%s\"",
		                   near->name, far->name, port->device,
		                   plan->ports[near->port].name, plan->ports[far->port].name);
	}
	return true;
}

bool wall_check_cabling(const struct device_settings *settings, const struct layout *layout,
                        GError **error)
{
	g_autofree uint32_t *found = g_new(uint32_t, layout->plan->port_count);

	return locate_ports(settings, layout->plan, found, error) &&
	       check_cables(settings, layout, found, error) &&
	       check_groups(settings, layout, found, error);
}
