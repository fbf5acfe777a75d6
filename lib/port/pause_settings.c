/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/pause_settings.h"

#include "port/dcb.h"
#include "wire/pause.h"

static bool set_pfc_by_dpdk(uint16_t port_id, bool on)
{
	struct rte_eth_pfc_conf conf = {.fc.pause_time = PAUSE_MAX_QUANTA};

	/* Keep the driver's own thresholds, if it has any. */
	rte_eth_dev_flow_ctrl_get(port_id, &conf.fc);
	conf.fc.mode = on ? RTE_ETH_FC_FULL : RTE_ETH_FC_NONE;
	for (; conf.priority < PRIORITIES; conf.priority++)
		if (rte_eth_dev_priority_flow_ctrl_set(port_id, &conf) != 0)
			return false;
	return true;
}

/* Which priorities are lossless is the user's choice, so "on" only gives back those that were. */
static bool set_pfc_by_kernel(struct pause_settings *settings, bool on)
{
	struct dcb_state dcb;

	if (!settings->interface || !dcb_read(settings->interface, &dcb) ||
	    !(on ? settings->priorities_found : dcb.pfc.pfc_en))
		return false;

	uint8_t present = dcb.pfc.pfc_en;

	dcb.pfc.pfc_en = on ? settings->priorities_found : 0;
	settings->priorities_found = on ? 0 : present;
	dcb_set_pfc(settings->interface, &dcb.pfc);
	return true;
}

static bool set_pfc(struct pause_settings *settings, bool on)
{
	if (on == settings->pfc_by_dpdk || !set_pfc_by_dpdk(settings->port_id, on))
		return set_pfc_by_kernel(settings, on);
	settings->pfc_by_dpdk = on;
	return true;
}

static bool set_global(struct pause_settings *settings, bool on, bool passes_frames_on)
{
	struct rte_eth_fc_conf present;

	if (rte_eth_dev_flow_ctrl_get(settings->port_id, &present) != 0)
		return false;

	struct rte_eth_fc_conf wanted = present;

	wanted.mode = on ? RTE_ETH_FC_FULL : RTE_ETH_FC_NONE;
	wanted.mac_ctrl_frame_fwd = passes_frames_on;
	if (wanted.mode == present.mode && wanted.mac_ctrl_frame_fwd == present.mac_ctrl_frame_fwd)
		return false;
	if (rte_eth_dev_flow_ctrl_set(settings->port_id, &wanted) != 0)
		return false;
	if (!settings->global_changed)
		settings->global_found = present;
	settings->global_changed = true;
	return true;
}

/* A NIC has 802.3x or PFC, never both, so the one goes off before the other comes on. */
bool pause_settings_apply(struct pause_settings *settings, enum pause_mode mode)
{
	bool changed = false;

	if (mode == settings->mode)
		return false;
	if (settings->mode == PAUSES_GLOBAL)
		changed |= set_global(settings, false, false);
	settings->mode = mode;
	/* Software may never see a pause frame, so PFC that the user turned on stays on. */
	changed |= mode == PAUSES_PASSED_ON ? set_pfc_by_kernel(settings, true)
	                                    : set_pfc(settings, mode == PAUSES_PFC);
	/* What the NIC will not obey, software still may. */
	if (!pause_settings_read(settings)->priorities)
		changed |= set_global(settings, mode == PAUSES_GLOBAL,
		                      mode == PAUSES_PASSED_ON || mode == PAUSES_PFC);
	return changed;
}

const struct pause_state *pause_settings_read(struct pause_settings *settings)
{
	struct pause_state state = {0};
	struct rte_eth_fc_conf global = {0};
	struct dcb_state dcb;

	if (settings->pfc_by_dpdk) {
		state.knows_pfc = true;
		state.priorities = UINT8_MAX;
	} else if (settings->interface && dcb_read(settings->interface, &dcb)) {
		state.knows_pfc = true;
		state.priorities = dcb.pfc.pfc_en;
		state.trust = dcb.trusts_dscp ? "dscp" : "pcp";
	}
	state.knows_global = rte_eth_dev_flow_ctrl_get(settings->port_id, &global) == 0;
	state.global = state.knows_global && !state.priorities &&
	               (global.mode == RTE_ETH_FC_FULL || global.mode == RTE_ETH_FC_RX_PAUSE);
	state.passes_frames_on = state.knows_global && global.mac_ctrl_frame_fwd;
	settings->state = state;
	return &settings->state;
}

void pause_settings_restore(struct pause_settings *settings)
{
	if (settings->pfc_by_dpdk)
		set_pfc_by_dpdk(settings->port_id, false);
	if (settings->global_changed)
		rte_eth_dev_flow_ctrl_set(settings->port_id, &settings->global_found);
	if (settings->priorities_found)
		set_pfc_by_kernel(settings, true);
}
