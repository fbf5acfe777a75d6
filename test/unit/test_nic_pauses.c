/* SPDX-License-Identifier: BSD-3-Clause */
/* A NIC's pause settings, on made-up NICs that take the place of DPDK's calls and the kernel's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "backend/dpdk/backend.h"
#include "port/dcb.h"

#define PRIORITY_3 (1 << 3)

static struct made_up_nic {
	bool has_global, passes_frames_on, has_dpdk_pfc, has_dcb, dcb_is_locked, counts_pfc;
	struct rte_eth_fc_conf global;
	struct dcb_state dcb;
	uint8_t dpdk_priorities;
} nic;

/* As reading their drivers says that they behave. */
static const struct made_up_nic connectx = {.has_global = true,
                                            .has_dcb = true,
                                            .dcb = {.pfc.pfc_en = PRIORITY_3, .trusts_dscp = true}};
static const struct made_up_nic thor = {.has_global = true, .counts_pfc = true};
static const struct made_up_nic x550 = {
	.has_global = true, .passes_frames_on = true, .has_dpdk_pfc = true};

int rte_eth_dev_flow_ctrl_get(uint16_t port_id G_GNUC_UNUSED, struct rte_eth_fc_conf *fc_conf)
{
	*fc_conf = nic.global;
	return nic.has_global ? 0 : -ENOTSUP;
}

int rte_eth_dev_flow_ctrl_set(uint16_t port_id G_GNUC_UNUSED, struct rte_eth_fc_conf *fc_conf)
{
	nic.global = *fc_conf;
	nic.global.mac_ctrl_frame_fwd &= nic.passes_frames_on;
	return 0;
}

int rte_eth_dev_priority_flow_ctrl_set(uint16_t port_id G_GNUC_UNUSED,
                                       struct rte_eth_pfc_conf *pfc_conf)
{
	uint8_t bit = (uint8_t)(1U << pfc_conf->priority);

	if (!nic.has_dpdk_pfc)
		return -ENOTSUP;
	nic.dpdk_priorities &= (uint8_t)~bit;
	nic.dpdk_priorities |= pfc_conf->fc.mode == RTE_ETH_FC_FULL ? bit : 0;
	return 0;
}

int rte_eth_xstats_get_names(uint16_t port_id G_GNUC_UNUSED,
                             struct rte_eth_xstat_name *xstats_names, unsigned size)
{
	if (size)
		g_strlcpy(xstats_names->name, "rx_pfc_ena_frames_pri0", sizeof(xstats_names->name));
	return nic.counts_pfc;
}

int rte_eth_xstats_get(uint16_t port_id G_GNUC_UNUSED, struct rte_eth_xstat *xstats G_GNUC_UNUSED,
                       unsigned n G_GNUC_UNUSED)
{
	return nic.counts_pfc;
}

bool dcb_read(const char *interface G_GNUC_UNUSED, struct dcb_state *state)
{
	*state = nic.dcb;
	return nic.has_dcb;
}

void dcb_set_pfc(const char *interface G_GNUC_UNUSED, const struct ieee_pfc *pfc)
{
	if (!nic.dcb_is_locked)
		nic.dcb.pfc = *pfc;
}

static const struct port_settings pci_port = {.kind = DEVICE_PCI, .pfc = PFC_BY_NIC};
static struct device device;

static void open_nic(struct made_up_nic model)
{
	nic = model;
	if (device.warnings)
		g_ptr_array_unref(device.warnings);
	device = (struct device){.settings = &pci_port,
	                         .driver_name = "the_driver",
	                         .tx_classes = PRIORITIES,
	                         .interface = nic.has_dcb ? "eth7" : NULL,
	                         .warnings = g_ptr_array_new_with_free_func(g_free)};
	device.pauses.interface = device.interface;
}

/* Load a plan with one untagged NIC, and expect one warning with these words, or none. */
static void load(enum flow_control flow_control, const char *warning)
{
	struct plan plan = {.ports = &(struct plan_port){.settings.flow_control = flow_control},
	                    .port_count = 1,
	                    .nics = &(struct plan_nic){0},
	                    .nic_count = 1};
	struct dpdk_backend dpdk = {.plan = &plan};
	struct dpdk_port port = {.device = &device};

	g_ptr_array_set_size(device.warnings, 0);
	dpdk_set_pauses(&dpdk, &port);
	dpdk_read_pauses(&dpdk, &port);
	assert_int_equal(device.warnings->len, warning != NULL);
	if (warning)
		assert_non_null(strstr(device.warnings->pdata[0], warning));
}

static void a_connectx_that_was_set_up_draws_no_warning(void **state G_GNUC_UNUSED)
{
	open_nic(connectx);
	load(FLOW_CONTROL_PFC, NULL);
	assert_int_equal(device.pauses.state.priorities, PRIORITY_3);
	assert_string_equal(device.pauses.state.trust, "dscp");
}

static void pfc_goes_off_for_a_run_and_comes_back(void **state G_GNUC_UNUSED)
{
	open_nic(connectx);
	load(FLOW_CONTROL_OFF, NULL);
	assert_int_equal(nic.dcb.pfc.pfc_en, 0);
	load(FLOW_CONTROL_PFC, NULL);
	assert_int_equal(nic.dcb.pfc.pfc_en, PRIORITY_3);
	load(FLOW_CONTROL_GLOBAL, NULL);
	assert_int_equal(nic.dcb.pfc.pfc_en, 0);
	assert_int_equal(nic.global.mode, RTE_ETH_FC_FULL);
	pause_settings_restore(&device.pauses);
	assert_int_equal(nic.dcb.pfc.pfc_en, PRIORITY_3);
	assert_int_equal(nic.global.mode, RTE_ETH_FC_NONE);
}

static void global_pause_goes_off_and_comes_back(void **state G_GNUC_UNUSED)
{
	open_nic(connectx);
	nic.dcb.pfc.pfc_en = 0;
	nic.global.mode = RTE_ETH_FC_RX_PAUSE;
	load(FLOW_CONTROL_OFF, NULL);
	assert_int_equal(nic.global.mode, RTE_ETH_FC_NONE);
	pause_settings_restore(&device.pauses);
	assert_int_equal(nic.global.mode, RTE_ETH_FC_RX_PAUSE);
}

static void what_a_connectx_lacks_is_named(void **state G_GNUC_UNUSED)
{
	open_nic(connectx);
	nic.dcb.trusts_dscp = false;
	load(FLOW_CONTROL_PFC, "dcb app add dev eth7");
	open_nic(connectx);
	nic.dcb.pfc.pfc_en = 0;
	load(FLOW_CONTROL_PFC, "dcb pfc set dev eth7");
	open_nic(connectx);
	nic.dcb_is_locked = true;
	load(FLOW_CONTROL_OFF, "PFC is on in the NIC");
	open_nic(connectx);
	device.tx_classes = 1;
	load(FLOW_CONTROL_PFC, "a paused priority holds up the others");
}

static void pfc_that_cannot_be_read_is_not_claimed_either_way(void **state G_GNUC_UNUSED)
{
	open_nic(thor);
	load(FLOW_CONTROL_PFC, "firmware settings decide");
	load(FLOW_CONTROL_OFF, "firmware settings decide");
	assert_false(device.pauses.state.knows_pfc);
}

static void a_driver_with_pfc_is_set_through_dpdk(void **state G_GNUC_UNUSED)
{
	open_nic(x550);
	load(FLOW_CONTROL_PFC, NULL);
	assert_int_equal(nic.dpdk_priorities, UINT8_MAX);
	load(FLOW_CONTROL_OFF, NULL);
	assert_int_equal(nic.dpdk_priorities, 0);
	load(FLOW_CONTROL_PFC, NULL);
	pause_settings_restore(&device.pauses);
	assert_int_equal(nic.dpdk_priorities, 0);
}

static void software_obeys_what_the_nic_cannot(void **state G_GNUC_UNUSED)
{
	open_nic(x550);
	nic.has_dpdk_pfc = false;
	load(FLOW_CONTROL_PFC, "needs more headroom");
	assert_true(nic.global.mac_ctrl_frame_fwd);
	open_nic((struct made_up_nic){0});
	load(FLOW_CONTROL_PFC, "cannot turn on PFC");
	load(FLOW_CONTROL_GLOBAL, "cannot turn on 802.3x pause");
	load(FLOW_CONTROL_OFF, NULL);
}

static void asking_for_software_takes_no_pfc_away(void **state G_GNUC_UNUSED)
{
	static const struct port_settings in_software = {.kind = DEVICE_PCI,
	                                                 .pfc = PFC_IN_SOFTWARE};

	open_nic(connectx);
	device.settings = &in_software;
	load(FLOW_CONTROL_OFF, NULL);
	load(FLOW_CONTROL_PFC, "the NIC obeys PFC itself");
	assert_int_equal(nic.dcb.pfc.pfc_en, PRIORITY_3);
	open_nic(x550);
	device.settings = &in_software;
	load(FLOW_CONTROL_PFC, NULL);
	assert_true(nic.global.mac_ctrl_frame_fwd);
	assert_int_equal(nic.dpdk_priorities, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_connectx_that_was_set_up_draws_no_warning),
		cmocka_unit_test(pfc_goes_off_for_a_run_and_comes_back),
		cmocka_unit_test(global_pause_goes_off_and_comes_back),
		cmocka_unit_test(what_a_connectx_lacks_is_named),
		cmocka_unit_test(pfc_that_cannot_be_read_is_not_claimed_either_way),
		cmocka_unit_test(a_driver_with_pfc_is_set_through_dpdk),
		cmocka_unit_test(software_obeys_what_the_nic_cannot),
		cmocka_unit_test(asking_for_software_takes_no_pfc_away),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
