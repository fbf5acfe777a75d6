/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/check/inventory.h"

#include "plan/testbed.h"
#include "port/host.h"
#include "port/nic_setup.h"

#define NETWORK_CLASS "0x02"

static const char *id_digits(const char *id)
{
	return id && g_str_has_prefix(id, "0x") ? id + strlen("0x") : "?";
}

static void read_link(struct inventory_nic *nic, const char *interface_directory)
{
	/* An interface that is not set up has no carrier to read. */
	double carrier = sysfs_number(interface_directory, "carrier");
	double speed_mbps = sysfs_number(interface_directory, "speed");

	nic->interface = g_path_get_basename(interface_directory);
	nic->link = carrier < 0 ? "off" : carrier > 0 ? "up" : "down";
	nic->speed_bps = carrier > 0 && speed_mbps > 0 ? speed_mbps * 1e6 : 0;
}

static struct inventory_nic *read_nic(const char *directory)
{
	struct inventory_nic *nic = g_new(struct inventory_nic, 1);
	g_autofree char *vendor = sysfs_text(directory, "vendor");
	g_autofree char *device = sysfs_text(directory, "device");
	g_auto(GStrv) interfaces = sysfs_function_interfaces(directory);

	*nic = (struct inventory_nic){
		.directory = g_strdup(directory),
		.address = g_path_get_basename(directory),
		.ids = g_strdup_printf("%s:%s", id_digits(vendor), id_digits(device)),
		.model = nic_model_of(directory),
		.driver = sysfs_link_name(directory, "driver"),
		.iommu_group = sysfs_link_name(directory, "iommu_group"),
		.node = (int)sysfs_number(directory, "numa_node"),
		.pcie = sysfs_pcie_link(directory),
		.remedies = remedies_new(),
	};
	if (*interfaces)
		read_link(nic, *interfaces);
	return nic;
}

static void free_nic(void *pointer)
{
	struct inventory_nic *nic = pointer;

	g_free(nic->directory);
	g_free(nic->address);
	g_free(nic->ids);
	g_free(nic->driver);
	g_free(nic->interface);
	g_free(nic->iommu_group);
	g_free(nic->left_out);
	g_ptr_array_unref(nic->remedies);
	g_free(nic);
}

/* A virtual function reports the speed of its physical one, and adds none. */
static double card_bps(const GPtrArray *nics, const struct inventory_nic *nic)
{
	double sum = 0;

	for (guint i = 0; i < nics->len; i++) {
		const struct inventory_nic *other = nics->pdata[i];

		if (strncmp(other->address, nic->address, strcspn(nic->address, ".")) == 0 &&
		    !sysfs_count(other->directory, "physfn"))
			sum += other->speed_bps;
	}
	return sum;
}

static GPtrArray *read_nics(const char *sysfs_root)
{
	g_auto(GStrv) functions = sysfs_glob(sysfs_root, "bus/pci/devices/*");
	GPtrArray *nics = g_ptr_array_new_with_free_func(free_nic);

	for (char **function = functions; *function; function++) {
		g_autofree char *class = sysfs_text(*function, "class");

		if (class && g_str_has_prefix(class, NETWORK_CLASS))
			g_ptr_array_add(nics, read_nic(*function));
	}
	for (guint i = 0; i < nics->len; i++) {
		struct inventory_nic *nic = nics->pdata[i];

		nic->card_bps = card_bps(nics, nic);
	}
	return nics;
}

static int compare_nodes(const void *one, const void *other)
{
	return ((const struct inventory_node *)one)->number -
	       ((const struct inventory_node *)other)->number;
}

static void add_node(GArray *nodes, const char *sysfs_root, int number)
{
	struct inventory_node node = {number, hugepages_of_node(sysfs_root, number)};

	g_array_append_val(nodes, node);
}

static GArray *read_nodes(const char *sysfs_root)
{
	g_auto(GStrv) paths = sysfs_glob(sysfs_root, "devices/system/node/node[0-9]*");
	GArray *nodes = g_array_new(false, false, sizeof(struct inventory_node));

	for (char **path = paths; *path; path++)
		add_node(nodes, sysfs_root,
		         (int)g_ascii_strtoll(strrchr(*path, '/') + strlen("/node"), NULL, 10));
	if (!nodes->len)
		add_node(nodes, sysfs_root, -1);
	g_array_sort(nodes, compare_nodes);
	return nodes;
}

static char *reason_to_leave_out(const struct inventory_nic *nic,
                                 const struct dpdk_installation *dpdk, size_t ports_so_far)
{
	g_autoptr(remedy_t) too_new = nic_model_release_remedy(nic->model, dpdk);
	char *use = nic_host_use(nic->directory);

	if (use)
		return use;
	if (!nic->model)
		return g_strdup("rocemu knows of no DPDK driver for it; a testbed can still name "
		                "its interface with af_xdp: or af_packet:");
	if (too_new)
		return remedy_text(too_new);
	if (ports_so_far == RTE_MAX_ETHPORTS)
		return g_strdup_printf("DPDK allows %d ports in a process", RTE_MAX_ETHPORTS);
	return NULL;
}

/* DPDK brings up the link of a NIC that it has to itself. */
static struct remedy *link_remedy(const struct inventory_nic *nic)
{
	if (!nic->link || strcmp(nic->link, "up") == 0 ||
	    !nic_keeps_kernel_driver(nic->directory) || nic_is_infiniband(nic->directory))
		return NULL;

	g_autofree char *interface = shell_word(nic->interface);
	struct remedy *remedy = remedy_new("it has no link");

	if (strcmp(nic->link, "off") == 0)
		remedy_add_command(remedy, "ip link set %s up", interface);
	else
		remedy->by_hand = "check the cable, and that FEC matches the switch's";
	return remedy;
}

static void find_remedies(struct inventory_nic *nic, const struct dpdk_installation *dpdk)
{
	struct remedy *warnings[] = {nic_roce_engine_remedy(nic->directory), link_remedy(nic),
	                             nic_pcie_remedy(nic->directory, nic->card_bps)};

	g_ptr_array_extend_and_steal(nic->remedies, nic_model_obstacles(nic->directory, dpdk));
	for (size_t i = 0; i < G_N_ELEMENTS(warnings); i++)
		if (warnings[i])
			g_ptr_array_add(nic->remedies, warnings[i]);
}

static void add_port(json_t *ports, const char *device)
{
	json_array_append_new(ports, json_pack("{so ss}", "location",
	                                       json_sprintf("%zu", json_array_size(ports) + 1),
	                                       "device", device));
}

static void choose_ports(struct inventory *inventory)
{
	json_t *ports = json_array();

	for (guint i = 0; i < inventory->nics->len; i++) {
		struct inventory_nic *nic = inventory->nics->pdata[i];

		nic->left_out = reason_to_leave_out(nic, inventory->dpdk, json_array_size(ports));
		if (nic->left_out)
			continue;
		add_port(ports, nic->address);
		find_remedies(nic, inventory->dpdk);
	}
	inventory->is_ring = !json_array_size(ports);
	for (int end = 0; inventory->is_ring && end < 2; end++)
		add_port(ports, "ring:a");
	inventory->testbed = json_pack("{si so}", "format", 1, "ports", ports);
}

static bool is_first_of_its_node(const struct port_host *host, uint32_t port)
{
	for (uint32_t earlier = 0; earlier < port; earlier++)
		if (host->devices[earlier].node == host->devices[port].node)
			return false;
	return true;
}

/* By the measure of `rocemu check CONFIG`, so that it finds nothing more to ask for. */
static bool find_hugepage_remedies(struct inventory *inventory, const char *sysfs_root,
                                   const struct device_settings *settings, GError **error)
{
	g_autoptr(port_host_t) host = port_host_new(
		&(struct host_request){settings, sysfs_root, .default_workers = MAX_WORKERS},
		error);

	for (uint32_t i = 0; host && i < settings->port_count; i++) {
		if (settings->ports[i].kind != DEVICE_PCI || !is_first_of_its_node(host, i))
			continue;

		struct remedy *remedy =
			hugepages_remedy(sysfs_root, host->devices[i].node, port_host_memory(host));

		if (remedy)
			g_ptr_array_add(inventory->hugepage_remedies, remedy);
	}
	return host != NULL;
}

struct inventory *inventory_take(const char *sysfs_root, const struct dpdk_installation *dpdk,
                                 GError **error)
{
	g_autoptr(inventory_t) inventory = g_new(struct inventory, 1);

	*inventory = (struct inventory){
		.dpdk = dpdk,
		.nics = read_nics(sysfs_root),
		.nodes = read_nodes(sysfs_root),
		.has_iommu = sysfs_count(sysfs_root, "class/iommu/*") > 0,
		.hugepage_remedies = remedies_new(),
	};
	choose_ports(inventory);

	struct testbed *testbed = testbed_from_json(inventory->testbed, error);
	bool taken =
		testbed && find_hugepage_remedies(inventory, sysfs_root, testbed->devices, error);

	testbed_free(testbed);
	return taken ? g_steal_pointer(&inventory) : NULL;
}

void inventory_free(struct inventory *inventory)
{
	g_ptr_array_unref(inventory->nics);
	g_array_unref(inventory->nodes);
	g_ptr_array_unref(inventory->hugepage_remedies);
	json_decref(inventory->testbed);
	g_free(inventory);
}
