/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/settings.h"

#include <net/if.h>
#include <sched.h>
#include <string.h>

#include <rte_pci.h>

#define MAX_SOCKET_PATH 92 /* a socket address holds 107, and a relative path gets a prefix */
#define MAX_RING_NAME 64

#define PCI_DESCRIPTORS 4096
#define INTERFACE_DESCRIPTORS 2048
#define OTHER_DESCRIPTORS 1024

#define PCI_CATCH_UP_US 200
#define SOFTWARE_PFC_CATCH_UP_US 10
#define OTHER_CATCH_UP_US 1000

struct port_fields {
	struct port_settings port;
	json_t *cores;
};

#define PORT_FIELD(member) offsetof(struct port_fields, port.member)

#define CATCH_UP_TEXT(pci, software_pfc, other)                                                \
	"" #pci " on a PCI port, or " #software_pfc " if its `pfc` is `software`, and " #other \
	" on other devices"
#define CATCH_UP_VALUES(...) CATCH_UP_TEXT(__VA_ARGS__)
#define CATCH_UP_DEFAULTS \
	CATCH_UP_VALUES(PCI_CATCH_UP_US, SOFTWARE_PFC_CATCH_UP_US, OTHER_CATCH_UP_US)

const struct json_field port_keys[] = {
	{"location", FIELD_TEXT, PORT_FIELD(location), .required = true,
         .help = "A port of the config uses this device if it has the same `location`."},
	{"device", FIELD_TEXT, PORT_FIELD(device), .required = true,
         .takes = "a PCI address, which driver arguments may follow after a comma, or "
                  "`af_xdp:IFACE`, `af_packet:IFACE`, `memif-server:SOCKET`, "
                  "`memif:SOCKET`, `ring:NAME` or `vdev:NAME,ARGS`",
         .help = "The port sends and receives through this DPDK device."},
	{"cores", FIELD_JSON, offsetof(struct port_fields, cores),
         .takes = "a list of 1 to " G_STRINGIFY(MAX_WORKERS) " CPU numbers",
         .automatic = "a share of the testbed's `cores`", .help = "These CPUs poll the port."},
	{"queues", FIELD_U32, PORT_FIELD(queues), 1, MAX_WORKERS,
         .automatic = "one pair for each core on PCI and ring ports, and 1 on other devices",
         .help = "The device has this many pairs of receive and send queues. A ring allows "
                 "at most 16. A NIC that has fewer gets as many as it has, and a NIC "
                 "without RSS gets 1."},
	{"descriptors", FIELD_U32, PORT_FIELD(descriptors), 64, 16384,
         .automatic = "" G_STRINGIFY(PCI_DESCRIPTORS) " on PCI ports, " G_STRINGIFY(
		 INTERFACE_DESCRIPTORS) " on kernel interfaces, and " G_STRINGIFY(OTHER_DESCRIPTORS) " on other devices",
         .help = "Each receive ring holds this many frames, which must be a power of two. "
                 "A NIC's send rings hold a quarter as many. An `af_xdp:` device does not "
                 "take this key."},
	{"max_frame_bytes", FIELD_U32, PORT_FIELD(max_frame_bytes), 1514, 16383, .initial = "9216",
         .help = "The port's buffers are sized for frames of up to this length, without "
                 "the FCS. A frame that arrives in several buffers is joined into one."},
	{"pfc", FIELD_CHOICE, PORT_FIELD(pfc), FIELD_CHOICES("software", "nic"),
         .automatic = "`nic` on PCI ports, and `software` on other devices",
         .help = "This says what obeys the pause frames that the port receives: a poll "
                 "core, or the physical NIC."},
	{"timestamps", FIELD_CHOICE, PORT_FIELD(timestamps),
         FIELD_CHOICES("auto", "nic", "software"), .initial = "auto",
         .help = "This says what stamps arriving frames with their time. `auto` chooses "
                 "the NIC if the NIC can do so."},
	{"link_wait_s", FIELD_REAL, PORT_FIELD(link_wait_s), 0.1, 3600, .initial = "15",
         .help = "rocemu waits this long for the link to come up, before a run or during "
                 "it."},
	{"catch_up_us", FIELD_REAL, PORT_FIELD(catch_up_us), 1, 1e7, .automatic = CATCH_UP_DEFAULTS,
         .help = "A poll core that is late may make up this much line time in one burst."},
	{"process", FIELD_U32, PORT_FIELD(process), 0, TESTBED_MAX_PORTS - 1, .initial = "0",
         .help = "The MPI process of this rank owns the port."},
	{"speed_gbps", FIELD_REAL, PORT_FIELD(speed_gbps), 0.001, 3200,
         .help = "`rocemu switch` needs this key, and sends at this line rate. Other "
                 "commands take the line rate from the config."},
	{0},
};

const struct json_field dpdk_keys[] = {
	{"eal_arguments", FIELD_JSON,
         .takes = "a list of strings, such as `[\"--log-level=pmd:debug\"]`", .automatic = "none",
         .help = "These arguments are added to those that rocemu works out for DPDK's EAL."},
	{0},
};

static const char *const prefixes[] = {
	[DEVICE_RING] = "ring:",
	[DEVICE_AF_PACKET] = "af_packet:",
	[DEVICE_AF_XDP] = "af_xdp:",
	[DEVICE_MEMIF] = "memif:",
	[DEVICE_MEMIF_SERVER] = "memif-server:",
	[DEVICE_VDEV] = "vdev:",
	[DEVICE_PCI] = "",
};

static bool read_cpus(json_t *array, const char *path, struct cpu_list *list, GError **error)
{
	size_t i;
	json_t *item;

	if (json_array_size(array) < 1 || json_array_size(array) > MAX_WORKERS)
		return input_error(error, "%s: expected a list of 1 to %d CPU numbers", path,
		                   MAX_WORKERS);
	json_array_foreach (array, i, item) {
		uint64_t cpu;

		if (!json_to_u64(item, &cpu) || cpu >= CPU_SETSIZE)
			return input_error(error, "%s[%zu]: expected a CPU number, from 0 to %d",
			                   path, i, CPU_SETSIZE - 1);
		for (uint32_t j = 0; j < list->count; j++)
			if (list->cpus[j] == cpu)
				return input_error(error, "%s[%zu]: CPU %u is listed twice", path,
				                   i, list->cpus[j]);
		list->cpus[list->count++] = (uint32_t)cpu;
	}
	return true;
}

static bool read_pci_address(struct port_settings *port, const char *path, GError **error)
{
	struct rte_pci_addr address;

	if (rte_pci_addr_parse(port->name, &address) != 0)
		return input_error(
			error,
			"%s.device: \"%s\" is not a PCI address, nor does it start with ring:, "
			"af_packet:, af_xdp:, memif:, memif-server: or vdev:",
			path, port->device);
	g_free(port->name);
	port->name = g_strdup_printf(PCI_PRI_FMT, address.domain, address.bus, address.devid,
	                             address.function);
	return true;
}

static bool read_device(struct port_settings *port, const char *path, GError **error)
{
	while (!g_str_has_prefix(port->device, prefixes[port->kind]))
		port->kind++;

	const char *name = port->device + strlen(prefixes[port->kind]);
	size_t length = strcspn(name, ",");
	size_t longest = port_is_interface(port) ? IF_NAMESIZE - 1
	                 : port_is_memif(port)   ? MAX_SOCKET_PATH
	                                         : MAX_RING_NAME;

	port->name = g_strndup(name, length);
	port->arguments = name + length;
	if (port->kind == DEVICE_PCI)
		return read_pci_address(port, path, error);
	if (length < 1 || length > longest)
		return input_error(error,
		                   "%s.device: expected a name of 1 to %zu bytes after \"%s\"",
		                   path, longest, prefixes[port->kind]);
	if (*port->arguments && port->kind != DEVICE_VDEV)
		return input_error(
			error, "%s.device: only PCI and vdev: devices take arguments after a comma",
			path);
	return true;
}

static bool apply_defaults(struct port_settings *port, bool pfc_given, const char *path,
                           GError **error)
{
	bool pci = port->kind == DEVICE_PCI;

	if (!pfc_given && pci)
		port->pfc = PFC_BY_NIC;
	if (port->pfc == PFC_BY_NIC && !pci && port->kind != DEVICE_VDEV)
		return input_error(error,
		                   "%s.pfc: %s has no NIC to honour pauses; use \"software\"", path,
		                   port->device);
	if (port->timestamps == TIMESTAMPS_BY_NIC && !pci)
		return input_error(error,
		                   "%s.timestamps: %s has no NIC to stamp frames; use \"software\"",
		                   path, port->device);
	if (port->descriptors & (port->descriptors - 1))
		return input_error(error, "%s.descriptors: %u is not a power of two", path,
		                   port->descriptors);
	if (port->descriptors && port->kind == DEVICE_AF_XDP)
		return input_error(
			error, "%s.descriptors: the AF_XDP driver's rings have a fixed size", path);
	if (!port->descriptors)
		port->descriptors = pci                       ? PCI_DESCRIPTORS
		                    : port_is_interface(port) ? INTERFACE_DESCRIPTORS
		                                              : OTHER_DESCRIPTORS;
	/* What is sent in a burst waits in the NIC, beyond the reach of a pause in software. */
	if (port->catch_up_us == 0)
		port->catch_up_us = !pci                      ? OTHER_CATCH_UP_US
		                    : port->pfc == PFC_BY_NIC ? PCI_CATCH_UP_US
		                                              : SOFTWARE_PFC_CATCH_UP_US;
	return true;
}

static bool read_port(json_t *object, uint32_t index, struct port_settings *port, GError **error)
{
	g_autofree char *path = g_strdup_printf("ports[%u]", index);
	g_autofree char *cores_path = g_strconcat(path, ".cores", NULL);
	struct port_fields fields = {.port.cable_peer = NO_INDEX};

	if (!json_read_fields(object, path, port_keys, &fields, error))
		return false;
	*port = fields.port;
	return read_device(port, path, error) &&
	       apply_defaults(port, json_object_get(object, "pfc"), path, error) &&
	       (!fields.cores || read_cpus(fields.cores, cores_path, &port->cores, error));
}

static bool same_device(const struct port_settings *a, const struct port_settings *b)
{
	bool alike = a->kind == b->kind || (port_is_memif(a) && port_is_memif(b)) ||
	             (port_is_interface(a) && port_is_interface(b));

	return alike && a->process == b->process && strcmp(a->name, b->name) == 0;
}

/* Compare a port with those before it, and join the two ends of a ring. */
static bool relate_port(struct port_settings *ports, uint32_t index, GError **error)
{
	struct port_settings *port = &ports[index];

	for (uint32_t i = 0; i < index; i++) {
		if (strcmp(ports[i].location, port->location) == 0)
			return input_error(error, "ports[%u].location: ports[%u] is \"%s\" too",
			                   index, i, port->location);
		if (!same_device(&ports[i], port))
			continue;
		if (port->kind != DEVICE_RING || ports[i].cable_peer != NO_INDEX)
			return input_error(error,
			                   "ports[%u].device: ports[%u] already uses \"%s\" in the "
			                   "same process",
			                   index, i, port->name);
		ports[i].cable_peer = index;
		port->cable_peer = i;
	}
	return true;
}

static bool read_ports(json_t *ports, struct device_settings *settings, GError **error)
{
	size_t count = json_array_size(ports);

	if (count < 1 || count > TESTBED_MAX_PORTS)
		return input_error(error, "ports: expected a list of 1 to %d ports",
		                   TESTBED_MAX_PORTS);
	settings->ports = g_new0(struct port_settings, count);
	settings->port_count = (uint32_t)count;
	for (uint32_t i = 0; i < count; i++) {
		if (!read_port(json_array_get(ports, i), i, &settings->ports[i], error) ||
		    !relate_port(settings->ports, i, error))
			return false;
		settings->process_count =
			MAX(settings->process_count, settings->ports[i].process + 1);
	}
	for (uint32_t i = 0; i < count; i++)
		if (settings->ports[i].kind == DEVICE_RING &&
		    settings->ports[i].cable_peer == NO_INDEX)
			return input_error(error,
			                   "ports[%u].device: %s has one end; two ports of one "
			                   "process must name it",
			                   i, settings->ports[i].device);
	return true;
}

static bool read_cores(json_t *cores, struct device_settings *settings, GError **error)
{
	bool needed = false;
	uint64_t count;

	for (uint32_t i = 0; i < settings->port_count; i++)
		needed |= settings->ports[i].cores.count == 0;
	if (!needed)
		return input_error(error, "cores: would go unused, since every port lists its own");
	if (json_is_array(cores))
		return read_cpus(cores, "cores", &settings->cores, error);
	if (!json_to_u64(cores, &count) || count < 1 || count > MAX_WORKERS)
		return input_error(error, "cores: expected a count from 1 to %d, or a list of CPUs",
		                   MAX_WORKERS);
	settings->core_count = (uint32_t)count;
	return true;
}

static bool read_dpdk(json_t *dpdk, struct device_settings *settings, GError **error)
{
	json_t *list = NULL;

	if (!json_read_fields(dpdk, "dpdk", dpdk_keys, (void *)&list, error))
		return false;
	if (list && !json_is_array(list))
		return input_error(error, "dpdk.eal_arguments: expected a list of strings");
	settings->eal_argument_count = (uint32_t)json_array_size(list);
	settings->eal_arguments = g_new(const char *, settings->eal_argument_count);
	for (uint32_t i = 0; i < settings->eal_argument_count; i++) {
		settings->eal_arguments[i] = json_string_value(json_array_get(list, i));
		if (!settings->eal_arguments[i])
			return input_error(error, "dpdk.eal_arguments[%u]: expected a string", i);
	}
	return true;
}

struct device_settings *device_settings_read(json_t *ports, json_t *cores, json_t *dpdk,
                                             GError **error)
{
	struct device_settings *settings = g_new0(struct device_settings, 1);

	if (read_ports(ports, settings, error) && (!cores || read_cores(cores, settings, error)) &&
	    (!dpdk || read_dpdk(dpdk, settings, error)))
		return settings;
	device_settings_free(settings);
	return NULL;
}

void device_settings_free(struct device_settings *settings)
{
	if (!settings)
		return;
	for (uint32_t i = 0; i < settings->port_count; i++)
		g_free(settings->ports[i].name);
	g_free((void *)settings->eal_arguments);
	g_free(settings->ports);
	g_free(settings);
}

uint32_t device_settings_find(const struct device_settings *settings, const char *location)
{
	for (uint32_t i = 0; i < settings->port_count; i++)
		if (strcmp(settings->ports[i].location, location) == 0)
			return i;
	return NO_INDEX;
}
