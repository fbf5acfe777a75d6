/* SPDX-License-Identifier: BSD-3-Clause */
#include "sysfs_tree.h"

#include "port/nic_model.h"
#include "tools/check/preflight.h"

#define CARD "bus/pci/devices/0000:17:00.0/"

/* A ConnectX-7 with nothing amiss, on a machine of two sockets with two cores each. */
static int make_server(void **state G_GNUC_UNUSED)
{
	make_tree();
	put(CARD "vendor", "0x15b3\n");
	put(CARD "device", "0x1021\n");
	put(CARD "numa_node", "1\n");
	put(CARD "current_link_speed", "32.0 GT/s PCIe\n");
	put(CARD "current_link_width", "16\n");
	put(CARD "max_link_speed", "32.0 GT/s PCIe\n");
	put(CARD "max_link_width", "16\n");
	put(CARD "net/made-up0/mtu", "1500\n");
	put("class/net/made-up0/mtu", "1500\n");
	put("class/net/made-up0/carrier", "1\n");
	put("class/net/made-up0/speed", "400000\n");
	put_hugepages(1, 2, 2);
	put_link(CARD "driver", "../mlx5_core");
	return 0;
}

/* One 400G port that sends frames of 4000 bytes. `words` are those of the one finding, or NULL. */
static void expect(const char *device, int cpu, bool runs, const char *words)
{
	g_autoptr(json_t) document = json_pack("{si s[{ss ss s[i]}]}", "format", 1, "ports",
	                                       "location", "1", "device", device, "cores", cpu);
	g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	struct testbed *testbed = testbed_from_json(document, NULL);
	struct plan plan = {
		.ports = &(struct plan_port){.name = "p",
	                                     .location = "1",
	                                     .settings.line_rate_bps = 400e9},
		.port_count = 1,
		.raw_flows = &(struct raw_flow_settings){.nic = NO_INDEX, .load.frame_bytes = 4004},
		.raw_flow_count = 1,
	};

	assert_int_equal(preflight_in(root, 0, testbed, &plan, findings, &error), runs);
	assert_int_equal(findings->len, words != NULL);
	if (words)
		assert_holds(findings->pdata[0], words);
	testbed_free(testbed);
}

static void a_sound_server_has_no_findings(void **state G_GNUC_UNUSED)
{
	expect("17:00.0", 3, true, NULL);
	expect("18:00.0", 3, false, "no such PCI device");
}

static void each_vendor_needs_its_driver(void **state G_GNUC_UNUSED)
{
	put_link(CARD "driver", "../vfio-pci");
	expect("17:00.0", 3, false, "--bind=mlx5_core 0000:17:00.0");
	put(CARD "vendor", "0x8086\n");
	expect("17:00.0", 3, true, NULL);
	put_link(CARD "driver", "../ice");
	expect("17:00.0", 3, false, "bound to ice; run ");
	expect("17:00.0", 3, false, "`dpdk-devbind.py --bind=uio_pci_generic 0000:17:00.0`");
	put(CARD "iommu_group/type", "DMA-FQ\n");
	expect("17:00.0", 3, false, "`dpdk-devbind.py --bind=vfio-pci 0000:17:00.0`");
}

static void uio_needs_an_iommu_that_does_not_translate(void **state G_GNUC_UNUSED)
{
	put(CARD "vendor", "0x8086\n");
	put_link(CARD "driver", "../uio_pci_generic");
	expect("17:00.0", 3, true, NULL);
	put(CARD "iommu_group/type", "identity\n");
	expect("17:00.0", 3, true, NULL);
	put(CARD "iommu_group/type", "DMA\n");
	expect("17:00.0", 3, false, "--bind=vfio-pci");
}

static void the_hosts_own_nic_is_not_to_be_rebound(void **state G_GNUC_UNUSED)
{
	put(CARD "vendor", "0x8086\n");
	put_link(CARD "driver", "../ice");
	put_link(CARD "net/made-up0/upper_bond0", "../bond0");
	expect("17:00.0", 3, false,
	       "bound to ice, and must stay so, since made-up0 carries the host's interface bond0; "
	       "choose another NIC");
}

static void a_run_and_a_check_give_the_same_advice(void **state G_GNUC_UNUSED)
{
	struct port_settings port = {.kind = DEVICE_PCI, .name = "0000:17:00.0"};

	put(CARD "infiniband/mlx5_0/ports/1/link_layer", "Ethernet\n");
	assert_null(nic_model_obstacle(root, &port));
	put(CARD "infiniband/mlx5_0/ports/1/link_layer", "InfiniBand\n");
	put(CARD "infiniband/mlx5_0/ports/1/gids/0", "fe80::1\n");

	g_autofree char *obstacle = nic_model_obstacle(root, &port);

	assert_holds(obstacle, "InfiniBand, not Ethernet; run `mlxconfig -d 0000:17:00.0 set "
	                       "LINK_TYPE_P1=2`, then reboot");
	expect("17:00.0", 3, false, obstacle);
}

static void memory_and_cores_must_be_on_the_cards_node(void **state G_GNUC_UNUSED)
{
	expect("17:00.0", 1, true, "on NUMA node 1, but CPU 1 is on node 0");
	put_hugepages(0, 8, 8);
	put_hugepages(1, 0, 0);
	expect("17:00.0", 3, false, "dpdk-hugepages.py --node 1");
}

static void a_narrow_slot_is_found(void **state G_GNUC_UNUSED)
{
	/* 8 lanes x 32 GT/s x 128/130 x 0.9 */
	put(CARD "current_link_width", "8\n");
	expect("17:00.0", 3, true, "about 227 Gb/s, but the card is to send 400; move it");
}

static void the_link_must_be_up_at_the_configs_speed(void **state G_GNUC_UNUSED)
{
	put("class/net/made-up0/speed", "200000\n");
	expect("17:00.0", 3, false, "runs at 200 Gb/s, but the config says 400");
	put("class/net/made-up0/speed", "800000\n");
	expect("17:00.0", 3, true, NULL);
	put("class/net/made-up0/carrier", "0\n");
	expect("17:00.0", 3, true, "no link");
}

static void the_roce_engine_must_be_off(void **state G_GNUC_UNUSED)
{
	put(CARD "infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n");
	expect("17:00.0", 3, true, NULL);
	put(CARD "infiniband/mlx5_0/ports/1/gids/0", "fe80::1\n");
	expect("17:00.0", 3, true, "devlink dev param set pci/0000:17:00.0 name enable_roce");
}

static void an_interface_must_carry_the_frames(void **state G_GNUC_UNUSED)
{
	expect("af_packet:made-up1", 3, false, "no such interface");
	expect("af_packet:made-up0", 3, false, "ip link set made-up0 mtu 3986");
	put("class/net/made-up0/mtu", "4000\n");
	expect("af_packet:made-up0", 3, true, NULL);
	expect("af_xdp:made-up0", 3, false, "AF_XDP carries frames of up to 3200");
}

#define SERVER_TEST(test) cmocka_unit_test_setup_teardown(test, make_server, remove_tree)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SERVER_TEST(a_sound_server_has_no_findings),
		SERVER_TEST(each_vendor_needs_its_driver),
		SERVER_TEST(uio_needs_an_iommu_that_does_not_translate),
		SERVER_TEST(the_hosts_own_nic_is_not_to_be_rebound),
		SERVER_TEST(a_run_and_a_check_give_the_same_advice),
		SERVER_TEST(memory_and_cores_must_be_on_the_cards_node),
		SERVER_TEST(a_narrow_slot_is_found),
		SERVER_TEST(the_link_must_be_up_at_the_configs_speed),
		SERVER_TEST(the_roce_engine_must_be_off),
		SERVER_TEST(an_interface_must_carry_the_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
