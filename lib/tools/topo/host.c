/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/topo/host.h"

#include <errno.h>
#include <unistd.h>

#include <hwloc.h>

enum pci_class {
	PCI_ETHERNET = 0x0200,
	PCI_INFINIBAND = 0x0207,
	PCI_VGA = 0x0300,
	PCI_3D = 0x0302,
	PCI_OTHER_DISPLAY = 0x0380,
	PCI_ACCELERATOR = 0x1200,
};

enum pci_vendor {
	PCI_AMD = 0x1002,
	PCI_NVIDIA = 0x10de,
};

/* What lies between two devices, from the nearest, in the words of `nvidia-smi topo`. */
enum path {
	PATH_PIX,  /* one PCIe switch */
	PATH_PXB,  /* several */
	PATH_PHB,  /* a host bridge */
	PATH_NODE, /* several, on one NUMA node */
	PATH_SYS,  /* the link between NUMA nodes */
};

static const char *const path_names[] = {"PIX", "PXB", "PHB", "NODE", "SYS"};

static const char *os_name(hwloc_obj_t device, hwloc_obj_osdev_type_t type)
{
	for (hwloc_obj_t child = device->io_first_child; child; child = child->next_sibling)
		if (child->type == HWLOC_OBJ_OS_DEVICE && child->attr->osdev.type == type)
			return child->name;
	return NULL;
}

/* A server's own VGA controller is not one. */
static bool is_xpu(hwloc_obj_t device)
{
	unsigned class = device->attr->pcidev.class_id, vendor = device->attr->pcidev.vendor_id;

	return class == PCI_3D || class == PCI_OTHER_DISPLAY || class == PCI_ACCELERATOR ||
	       (class == PCI_VGA && (vendor == PCI_NVIDIA || vendor == PCI_AMD)) ||
	       os_name(device, HWLOC_OBJ_OSDEV_COPROC);
}

static bool is_rdma_nic(hwloc_obj_t device)
{
	return os_name(device, HWLOC_OBJ_OSDEV_OPENFABRICS);
}

static bool is_nic(hwloc_obj_t device)
{
	unsigned class = device->attr->pcidev.class_id;

	return class == PCI_ETHERNET || class == PCI_INFINIBAND;
}

static char *pci_address(hwloc_obj_t device)
{
	const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;

	return g_strdup_printf("%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func);
}

static int compare_addresses(const void *a, const void *b)
{
	g_autofree char *left = pci_address(*(const hwloc_obj_t *)a);
	g_autofree char *right = pci_address(*(const hwloc_obj_t *)b);

	return strcmp(left, right);
}

static GPtrArray *find_devices(hwloc_topology_t host, bool (*wanted)(hwloc_obj_t device))
{
	GPtrArray *devices = g_ptr_array_new();

	for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(host, device));)
		if (wanted(device))
			g_ptr_array_add(devices, device);
	g_ptr_array_sort(devices, compare_addresses);
	return devices;
}

static enum path path_between(hwloc_topology_t host, hwloc_obj_t a, hwloc_obj_t b)
{
	/* A switch is an upstream bridge over one downstream bridge for each device. */
	const unsigned steps_through_one_switch = 4;
	unsigned up = 0;

	for (hwloc_obj_t top = a; hwloc_obj_type_is_io(top->type); top = top->parent, up++) {
		unsigned steps = up;

		for (hwloc_obj_t other = b; other; other = other->parent, steps++) {
			if (other != top)
				continue;
			if (top->type == HWLOC_OBJ_BRIDGE &&
			    top->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST)
				return PATH_PHB;
			return steps <= steps_through_one_switch ? PATH_PIX : PATH_PXB;
		}
	}
	return hwloc_bitmap_isequal(hwloc_get_non_io_ancestor_obj(host, a)->nodeset,
	                            hwloc_get_non_io_ancestor_obj(host, b)->nodeset)
	               ? PATH_NODE
	               : PATH_SYS;
}

/* Of those equally near, the least used. */
static guint nearest_nic(hwloc_topology_t host, hwloc_obj_t xpu, const GPtrArray *nics,
                         const unsigned *uses)
{
	guint best = 0;

	for (guint n = 1; n < nics->len; n++) {
		enum path path = path_between(host, xpu, nics->pdata[n]);
		enum path shortest = path_between(host, xpu, nics->pdata[best]);

		if (path < shortest || (path == shortest && uses[n] < uses[best]))
			best = n;
	}
	return best;
}

static GArray *assign_nics(hwloc_topology_t host, const GPtrArray *xpus, const GPtrArray *nics,
                           struct rows *rows)
{
	g_autofree unsigned *uses = g_new0(unsigned, nics->len);
	g_autofree guint *chosen = g_new(guint, xpus->len);
	GArray *numbers = g_array_new(false, false, sizeof(uint32_t));

	for (guint x = 0; x < xpus->len; x++) {
		chosen[x] = nearest_nic(host, xpus->pdata[x], nics, uses);
		uses[chosen[x]]++;
	}
	for (guint x = 0; x < xpus->len; x++) {
		hwloc_obj_t xpu = xpus->pdata[x], nic = nics->pdata[chosen[x]];
		g_autofree char *xpu_address = pci_address(xpu);
		g_autofree char *nic_address = pci_address(nic);
		const char *name = os_name(nic, HWLOC_OBJ_OSDEV_OPENFABRICS);
		uint32_t number = 0;

		for (guint n = 0; n < chosen[x]; n++)
			number += uses[n] > 0;
		g_array_append_val(numbers, number);
		rows_add(rows,
		         ROW(int_cell("xpu", x), text_cell("xpu_pci", xpu_address),
		             int_cell("nic", number), text_cell("nic_pci", nic_address),
		             text_cell("path", path_names[path_between(host, xpu, nic)]),
		             text_cell("nic_name", name ?: os_name(nic, HWLOC_OBJ_OSDEV_NETWORK))));
	}
	return numbers;
}

static GArray *pair_devices(hwloc_topology_t host, const char *path, GPtrArray *tables,
                            GError **error)
{
	g_autoptr(GPtrArray) xpus = find_devices(host, is_xpu);
	g_autoptr(GPtrArray) rdma = find_devices(host, is_rdma_nic);
	g_autoptr(GPtrArray) all = find_devices(host, is_nic);
	const GPtrArray *nics = rdma->len ? rdma : all;

	if (xpus->len && nics->len)
		return assign_nics(host, xpus, nics, tables_add(tables, "xpus"));
	input_error(error, "%s: the host has no %s", path, xpus->len ? "NIC" : "XPU");
	return NULL;
}

GArray *host_read(const char *path, GPtrArray *tables, GError **error)
{
	hwloc_topology_t host;
	GArray *xpu_nics = NULL;

	if (hwloc_topology_init(&host) != 0) {
		run_error(error, "hwloc: %s", g_strerror(errno));
		return NULL;
	}
	hwloc_topology_set_io_types_filter(host, HWLOC_TYPE_FILTER_KEEP_ALL);
	if (access(path, R_OK) != 0)
		input_error(error, "%s: %s", path, g_strerror(errno));
	else if (hwloc_topology_set_xml(host, path) != 0 || hwloc_topology_load(host) != 0)
		input_error(error, "%s: the file is not XML from `lstopo --of xml`", path);
	else
		xpu_nics = pair_devices(host, path, tables, error);
	hwloc_topology_destroy(host);
	return xpu_nics;
}

static json_t *rank_bindings(json_t *config)
{
	json_t *list = NULL;

	json_unpack(config, "{s{s{s{so}}}}", "collective_communications", "bindings",
	            "basic_binding", "rank_bindings", &list);
	return list;
}

/* One that is no number is left for the config's own checks to name. */
static size_t component_index(json_t *reference)
{
	uint64_t index;

	return json_to_u64(json_object_get(reference, "component_index"), &index) ? index : 0;
}

bool host_bind_nics(json_t *config, const GArray *xpu_nics, GError **error)
{
	json_t *bindings = rank_bindings(config), *binding;
	size_t b;

	if (!json_array_size(bindings))
		return input_error(error, "--lstopo: the config has no rank_bindings");
	json_array_foreach (bindings, b, binding) {
		json_t *xpu = json_object_get(binding, "infrastructure_ref");
		size_t index = component_index(xpu);

		if (index >= xpu_nics->len || !json_is_object(xpu))
			return input_error(error,
			                   "rank_bindings[%zu].infrastructure_ref: this XPU is not "
			                   "one of the %u XPUs of the host in --lstopo",
			                   b, xpu_nics->len);

		json_t *nic = json_copy(xpu);

		json_object_set_new(nic, "component_name", json_string("nic"));
		json_object_set_new(nic, "component_index",
		                    json_integer(g_array_index(xpu_nics, uint32_t, index)));
		json_object_set_new(binding, "nic_refs", json_pack("[o]", nic));
	}
	return true;
}
