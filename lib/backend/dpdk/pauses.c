/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks each NIC for the plan's flow control, and says where that is not what it does. */

#include "backend/dpdk/backend.h"
#include "port/nic_pause.h"

static enum flow_control planned_flow_control(const struct dpdk_backend *dpdk,
                                              const struct dpdk_port *port)
{
	return dpdk->plan->ports[port->index].settings.flow_control;
}

static enum pause_mode wanted_mode(const struct port_settings *settings,
                                   enum flow_control flow_control)
{
	if (settings->kind != DEVICE_PCI && settings->pfc == PFC_IN_SOFTWARE)
		return PAUSES_AS_FOUND;
	if (flow_control == FLOW_CONTROL_OFF)
		return PAUSES_IGNORED;
	if (settings->pfc == PFC_IN_SOFTWARE)
		return PAUSES_PASSED_ON;
	return flow_control == FLOW_CONTROL_PFC ? PAUSES_PFC : PAUSES_GLOBAL;
}

bool dpdk_set_pauses(const struct dpdk_backend *dpdk, struct dpdk_port *port)
{
	struct device *device = port->device;

	return pause_settings_apply(
		&device->pauses, wanted_mode(device->settings, planned_flow_control(dpdk, port)));
}

static bool has_untagged_nic(const struct plan *plan, uint32_t port)
{
	for (uint32_t i = 0; i < plan->nic_count; i++)
		if (plan->nics[i].port == port && !plan->nics[i].settings.vlan.tpid)
			return true;
	return false;
}

static void warn_of_fallback(struct device *device, const char *what)
{
	device_warn(
		device, "%s cannot turn on %s, so rocemu obeys pause frames in software%s",
		device->driver_name, what,
		device->pauses.state.passes_frames_on
			? ", which needs more headroom in the switch"
			: "; if the NIC does not pass pause frames on, the switch may drop frames");
}

static void check_pfc(const struct plan *plan, const struct dpdk_port *port)
{
	struct device *device = port->device;
	const struct pause_state *state = &device->pauses.state;

	if (!state->priorities) {
		device_warn(
			device,
			"PFC is off in the NIC, so the switch cannot pause the port and may drop "
			"frames; run `dcb pfc set dev %s prio-pfc 3:on` for each lossless priority",
			device->interface);
		return;
	}
	if (g_strcmp0(state->trust, "pcp") == 0 && has_untagged_nic(plan, port->index))
		device_warn(
			device,
			"the NIC takes priorities from VLAN tags, so a pause does not stop "
			"untagged frames; map each DSCP, as in `dcb app add dev %s dscp-prio 24:3`",
			device->interface);
	if (device->tx_classes == 1)
		device_warn(device, "all priorities share the send queues, so a paused priority "
		                    "holds up the others");
}

void dpdk_read_pauses(const struct dpdk_backend *dpdk, struct dpdk_port *port)
{
	struct device *device = port->device;
	const struct pause_state *state = pause_settings_read(&device->pauses);
	enum flow_control planned = planned_flow_control(dpdk, port);
	enum pause_mode mode = device->pauses.mode;

	if (state->priorities && planned != FLOW_CONTROL_PFC)
		device_warn(device, "PFC is on in the NIC, which obeys PFC frames although the "
		                    "config does not enable PFC");
	if (state->global && planned != FLOW_CONTROL_GLOBAL)
		device_warn(device, "802.3x pause is on in the NIC, which obeys pause frames "
		                    "although the config does not enable 802.3x");
	if (mode == PAUSES_AS_FOUND)
		return;
	if (!state->knows_pfc && nic_pause_counts_priorities(device->id))
		device_warn(device,
		            "%s can neither set nor read PFC, so the NIC's firmware settings "
		            "decide whether PFC is obeyed, whatever the config says",
		            device->driver_name);
	else if (mode == PAUSES_PFC && !state->knows_pfc)
		warn_of_fallback(device, "PFC");
	else if (mode == PAUSES_PFC)
		check_pfc(dpdk->plan, port);
	if (mode == PAUSES_PASSED_ON && !state->passes_frames_on)
		device_warn(device,
		            "%s cannot be told to pass pause frames on, so software may never see "
		            "one, and %s",
		            device->driver_name,
		            state->priorities ? "the NIC obeys PFC itself"
		                              : "the switch may drop frames");
	if (mode == PAUSES_GLOBAL && !state->global)
		warn_of_fallback(device, "802.3x pause");
}
