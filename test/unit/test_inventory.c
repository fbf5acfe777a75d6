/* SPDX-License-Identifier: BSD-3-Clause */
#include "sysfs_tree.h"

#include <rte_config.h>

#include "tools/check/inventory_output.h"

#define DEVICES "bus/pci/devices/"
#define CONNECTX DEVICES "0000:17:00.0/"
#define E810 DEVICES "0000:98:00.0/"
#define SECOND_E810 DEVICES "0000:98:00.1/"

static unsigned dpdk_release;
static char *text;
static json_t *answer;

static void put_in(const char *directory, const char *file, const char *content)
{
	g_autofree char *path = g_strconcat(directory, file, NULL);

	put(path, content);
}

/* With a link of 200 Gb/s, in a slot of PCIe 4.0 x16. */
static void put_nic(const char *directory, const char *vendor, const char *device,
                    const char *driver, const char *interface)
{
	g_autofree char *driver_link = g_strconcat(directory, "driver", NULL);
	g_autofree char *net = g_strconcat(directory, "net/", interface, "/", NULL);

	put_in(directory, "class", "0x020000\n");
	put_in(directory, "vendor", vendor);
	put_in(directory, "device", device);
	put_in(directory, "numa_node", "1\n");
	put_in(directory, "current_link_speed", "16.0 GT/s PCIe\n");
	put_in(directory, "current_link_width", "16\n");
	put_link(driver_link, driver);
	put_in(net, "carrier", "1\n");
	put_in(net, "speed", "200000\n");
}

static void put_connectx(const char *device)
{
	put_nic(CONNECTX, "0x15b3", device, "../mlx5_core", "made-up0");
}

static void put_e810(void)
{
	put_nic(E810, "0x8086", "0x1592", "../ice", "made-up1");
}

static int make_server(void **state G_GNUC_UNUSED)
{
	make_tree();
	dpdk_release = 2211;
	put("drivers/librte_net_mlx5.so.23", "");
	put(DEVICES "0000:00:1f.2/class", "0x010601\n");
	put_hugepages(0, 0, 0);
	put_hugepages(1, 64, 32);
	return 0;
}

static void forget_output(void)
{
	g_clear_pointer(&text, free);
	g_clear_pointer(&answer, json_decref);
}

static int remove_server(void **state)
{
	forget_output();
	return remove_tree(state);
}

static char *printed_by(void (*print)(const struct inventory *, FILE *),
                        const struct inventory *inventory)
{
	char *printed;
	size_t length;
	FILE *out = open_memstream(&printed, &length);

	print(inventory, out);
	fclose(out);
	return printed;
}

/* Sets `text` and `answer`, which must hold the same testbed. */
static void take(void)
{
	g_autofree char *drivers = g_build_filename(root, "drivers", NULL);
	struct dpdk_installation dpdk = {dpdk_release, drivers};
	g_autoptr(inventory_t) inventory = inventory_take(root, &dpdk, NULL);

	assert_non_null(inventory);
	forget_output();
	text = printed_by(inventory_print, inventory);

	char *json = printed_by(inventory_print_json, inventory);
	g_autoptr(json_t) testbed = json_loads(strstr(text, "{\"format\""), 0, NULL);

	answer = json_loads(json, 0, NULL);
	free(json);
	assert_true(json_equal(testbed, json_object_get(answer, "testbed")));
}

static json_t *cell(const char *table, size_t row, const char *column)
{
	json_t *rows = json_object_get(json_object_get(answer, "tables"), table);

	return json_object_get(json_array_get(rows, row), column);
}

static size_t port_count(void)
{
	return json_array_size(json_object_get(json_object_get(answer, "testbed"), "ports"));
}

/* The first NIC is left out, and nothing is to be done. */
static void expect_left_out(const char *words)
{
	take();
	assert_holds(json_string_value(cell("nics", 0, "left_out")), words);
	assert_holds(text, words);
	assert_holds(text, "\"ring:a\"");
	assert_int_equal(json_array_size(json_object_get(answer, "steps")), 0);
}

static void a_server_with_no_nic_gets_a_ring(void **state G_GNUC_UNUSED)
{
	take();
	assert_holds(text, "no PCI NIC");
	assert_holds(text, "{\"location\": \"2\", \"device\": \"ring:a\"}");
	assert_int_equal(port_count(), 2);
}

static void a_ready_connectx_is_described(void **state G_GNUC_UNUSED)
{
	put_connectx("0x1021");
	put("class/iommu/dmar0/uevent", "");
	put_link(CONNECTX "iommu_group", "../iommu_groups/12");
	take();
	assert_string_equal(json_string_value(cell("nics", 0, "model")), "ConnectX-7");
	assert_string_equal(json_string_value(cell("nics", 0, "ids")), "15b3:1021");
	assert_string_equal(json_string_value(cell("nics", 0, "iommu_group")), "12");
	assert_int_equal(json_integer_value(cell("nics", 0, "numa_node")), 1);
	assert_int_equal(json_integer_value(cell("nics", 0, "pcie_generation")), 4);
	assert_float_equal(json_real_value(cell("nics", 0, "pcie_gbps")),
	                   (16 * 16 * 128.0 / 130 * 0.9), 1e-3);
	assert_true(json_is_true(cell("nics", 0, "pcie_suffices")));
	assert_int_equal(json_integer_value(cell("hugepages", 1, "free_mib")), 32 * 1024);
	assert_true(json_is_true(json_object_get(answer, "iommu")));
	assert_holds(text, "Nothing remains to do");
	assert_holds(text, "{\"location\": \"1\", \"device\": \"0000:17:00.0\"}\n]}");
}

static void the_ports_of_a_card_share_its_pcie_link(void **state G_GNUC_UNUSED)
{
	put_e810();
	put_nic(SECOND_E810, "0x8086", "0x1592", "../ice", "made-up2");
	take();
	assert_true(json_is_false(cell("nics", 1, "pcie_suffices")));
	/* 16 lanes x 16 GT/s x 128/130 x 0.9, against 2 x 200 */
	assert_holds(text, "about 227 Gb/s, but the card is to send 400");
}

static void the_driver_to_bind_follows_the_iommu(void **state G_GNUC_UNUSED)
{
	put_e810();
	take();
	assert_holds(text, "\nmodprobe uio_pci_generic\n"
	                   "dpdk-devbind.py --bind=uio_pci_generic 0000:98:00.0\n");
	put(E810 "iommu_group/type", "DMA\n");
	take();
	assert_holds(text, "\nmodprobe vfio-pci\ndpdk-devbind.py --bind=vfio-pci 0000:98:00.0\n");
}

static void a_missing_driver_is_named_by_its_package(void **state G_GNUC_UNUSED)
{
	put_e810();
	put_link("drivers/librte_net_ice.so", "librte_net_ice.so.23");
	take();
	assert_holds(text, "\napt install librte-net-ice23\n");
	dpdk_release = 2407;
	take();
	assert_holds(text, "\napt install librte-net-ice24\n");
	put(E810 "device", "0x10d3");
	take();
	assert_holds(text, "\napt install librte-net-e1000-24\n");
	put("drivers/librte_net_e1000.so.24.2", "");
	take();
	assert_null(strstr(text, "librte-net"));
}

static void hugepages_are_added_to_those_in_use(void **state G_GNUC_UNUSED)
{
	put_connectx("0x1021");
	put_hugepages(1, 5, 0);
	take();
	/* One port's pools take less than 1 GiB. */
	assert_holds(text, "\ndpdk-hugepages.py --node 1 --reserve 6G\n");
	assert_null(strstr(text, "--node 0"));
}

static void a_nic_newer_than_dpdk_is_told_so(void **state G_GNUC_UNUSED)
{
	put_connectx("0x1023");
	expect_left_out("ConnectX-8 from release 25.03, and this is 22.11");
	dpdk_release = 2503;
	take();
	assert_null(cell("nics", 0, "left_out"));
}

static void an_unknown_model_is_left_out(void **state G_GNUC_UNUSED)
{
	put_nic(E810, "0x1234", "0x1592", "../other", "made-up1");
	expect_left_out("no DPDK driver");
}

static void a_nic_with_the_hosts_address_is_left_out(void **state G_GNUC_UNUSED)
{
	put_nic(E810, "0x8086", "0x1592", "../ice", "lo");
	expect_left_out("lo has the host's address 127.0.0.");
}

static void a_member_of_a_bond_is_left_out(void **state G_GNUC_UNUSED)
{
	put_connectx("0x1021");
	put_link(CONNECTX "net/made-up0/upper_bond0", "../bond0");
	expect_left_out("made-up0 carries the host's interface bond0");
}

static void a_nic_that_would_take_the_hosts_along_is_left_out(void **state G_GNUC_UNUSED)
{
	put_e810();
	put_nic(SECOND_E810, "0x8086", "0x1592", "../ice", "lo");
	put_link(E810 "iommu_group/devices/0000:98:00.1", "../../../0000:98:00.1");
	expect_left_out("a NIC of its IOMMU group");
	put_link(E810 "virtfn0", "../0000:98:00.1");
	expect_left_out("one of its virtual functions");
}

static void a_nic_of_another_namespace_is_left_out(void **state G_GNUC_UNUSED)
{
	put(E810 "class", "0x020000\n");
	put(E810 "net/.hidden", "");
	expect_left_out("another network namespace");
}

static void the_testbed_has_no_more_ports_than_dpdk_allows(void **state G_GNUC_UNUSED)
{
	for (int domain = 0; domain <= RTE_MAX_ETHPORTS; domain++) {
		g_autofree char *directory = g_strdup_printf(DEVICES "%04x:01:00.0/", domain);

		put_nic(directory, "0x15b3", "0x1021", "../mlx5_core", "made-up0");
	}
	take();
	assert_int_equal(port_count(), RTE_MAX_ETHPORTS);
	assert_holds(text, "ports in a process");
}

static void a_name_from_sysfs_stays_text(void **state G_GNUC_UNUSED)
{
	put_nic(CONNECTX, "0x15b3", "0x1021", "../mlx5_core", "a;[\033\xff");
	put(CONNECTX "net/a;[\033\xff/carrier", "");
	take();
	assert_null(strchr(text, '\033'));
	assert_true(g_utf8_validate(text, -1, NULL));
	assert_holds(text, "\nip link set 'a;[\\u001b\uFFFD' up\n");
	assert_string_equal(json_string_value(cell("nics", 0, "interface")), "a;[\033\uFFFD");
}

#define SERVER_TEST(test) cmocka_unit_test_setup_teardown(test, make_server, remove_server)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SERVER_TEST(a_server_with_no_nic_gets_a_ring),
		SERVER_TEST(a_ready_connectx_is_described),
		SERVER_TEST(the_ports_of_a_card_share_its_pcie_link),
		SERVER_TEST(the_driver_to_bind_follows_the_iommu),
		SERVER_TEST(a_missing_driver_is_named_by_its_package),
		SERVER_TEST(hugepages_are_added_to_those_in_use),
		SERVER_TEST(a_nic_newer_than_dpdk_is_told_so),
		SERVER_TEST(an_unknown_model_is_left_out),
		SERVER_TEST(a_nic_with_the_hosts_address_is_left_out),
		SERVER_TEST(a_member_of_a_bond_is_left_out),
		SERVER_TEST(a_nic_that_would_take_the_hosts_along_is_left_out),
		SERVER_TEST(a_nic_of_another_namespace_is_left_out),
		SERVER_TEST(the_testbed_has_no_more_ports_than_dpdk_allows),
		SERVER_TEST(a_name_from_sysfs_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
