/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/preflight.h"

#include <glob.h>

#include "backend/dpdk/cabling.h"
#include "port/ethtool.h"
#include "port/host.h"

#define MELLANOX_VENDOR "0x15b3"
/* What is left of a PCIe link after packet headers and descriptors. */
#define PCIE_EFFICIENCY 0.9
#define FEC_NEEDED_BPS 100e9

enum severity {
	SPOILS,
	STOPS,
};

struct survey {
	const char *sysfs;
	const struct qp_map *qp_map;
	const struct port_host *host;
	GPtrArray *findings;
	unsigned stoppers;
};

/* One port of the plan. */
struct subject {
	struct survey *survey;
	uint32_t index; /* in the testbed */
	const struct port_settings *port;
	double line_rate_bps;
	uint32_t longest_frame;
	char *directory, *interface; /* either may be NULL */
};

G_GNUC_PRINTF(3, 4)
static void find(const struct subject *subject, enum severity severity, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_ptr_array_add(subject->survey->findings,
	                g_strdup_printf("port \"%s\" (%s): %s", subject->port->location,
	                                subject->port->device, text));
	subject->survey->stoppers += severity == STOPS;
}

static size_t count_matches(const char *directory, const char *pattern)
{
	g_autofree char *path = g_build_filename(directory, pattern, NULL);
	glob_t matches = {0};
	size_t count = glob(path, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;

	globfree(&matches);
	return count;
}

static bool is_mellanox(const struct subject *subject)
{
	g_autofree char *vendor = sysfs_text(subject->directory, "vendor");

	return g_strcmp0(vendor, MELLANOX_VENDOR) == 0;
}

static void check_driver(const struct subject *subject)
{
	g_autofree char *link = g_build_filename(subject->directory, "driver", NULL);
	g_autofree char *target = g_file_read_link(link, NULL);
	g_autofree char *driver = target ? g_path_get_basename(target) : g_strdup("no driver");
	const char *wanted = is_mellanox(subject) ? "mlx5_core" : "vfio-pci";

	if (strcmp(driver, wanted) != 0 && (is_mellanox(subject) || !strstr(driver, "uio")))
		find(subject, STOPS, "it is bound to %s; run `dpdk-devbind.py --bind=%s %s`",
		     driver, wanted, subject->port->name);
}

/* The GID table is empty when the driver has RoCE off. */
static void check_roce_engine(const struct subject *subject)
{
	g_autofree char *target = g_file_read_link(subject->directory, NULL);
	g_autofree char *address = g_path_get_basename(target ?: subject->directory);

	if (is_mellanox(subject) &&
	    count_matches(subject->directory, "infiniband/*/ports/*/gids/0"))
		find(subject, SPOILS,
		     "the NIC's own RoCE engine is on, and may take UDP port 4791; run `devlink "
		     "dev param set pci/%s name enable_roce value false cmode driverinit` and "
		     "`devlink dev reload pci/%s`",
		     address, address);
}

static double pcie_bps(const char *directory, const char *speed_file, const char *width_file)
{
	double transfers = sysfs_number(directory, speed_file),
	       lanes = sysfs_number(directory, width_file);
	double encoding = transfers < 8 ? 8.0 / 10 : 128.0 / 130;

	return transfers > 0 && lanes > 0 ? transfers * 1e9 * lanes * encoding * PCIE_EFFICIENCY
	                                  : 0;
}

/* The functions of one card share its link. */
static double card_rate_bps(const struct subject *subject)
{
	const struct plan *plan = subject->survey->qp_map->plan;
	const struct device_settings *settings = subject->survey->host->settings;
	double sum = 0;

	if (subject->port->kind != DEVICE_PCI)
		return subject->line_rate_bps;
	for (uint32_t i = 0; i < plan->port_count; i++) {
		const struct port_settings *other =
			&settings->ports[device_settings_find(settings, plan->ports[i].location)];

		if (other->kind == DEVICE_PCI && other->process == subject->port->process &&
		    strncmp(other->name, subject->port->name, strcspn(other->name, ".")) == 0)
			sum += plan->ports[i].settings.line_rate_bps;
	}
	return sum;
}

static void check_pcie(const struct subject *subject)
{
	double present = pcie_bps(subject->directory, "current_link_speed", "current_link_width");
	double best = pcie_bps(subject->directory, "max_link_speed", "max_link_width");
	double needed = card_rate_bps(subject);

	if (present > 0 && present < needed)
		find(subject, SPOILS,
		     "its PCIe link (x%.0f at %g GT/s) carries about %.0f Gb/s, but the card is to "
		     "send %.0f; %s",
		     sysfs_number(subject->directory, "current_link_width"),
		     sysfs_number(subject->directory, "current_link_speed"), present / 1e9,
		     needed / 1e9,
		     best > present ? "move it to a wider or faster slot"
		                    : "use more cards, or a lower speed");
}

static void check_numa(const struct subject *subject)
{
	const struct port_host *host = subject->survey->host;
	const struct port_workers *workers = &host->cores->ports[subject->index];
	int node = host->devices[subject->index].node;

	for (uint32_t i = 0; node >= 0 && i < workers->count; i++) {
		const struct poll_core *core = &host->cores->workers[workers->workers[i]];

		if (core->node != node)
			find(subject, SPOILS,
			     "it is on NUMA node %d, but CPU %d is on node %d; give it `cores` of "
			     "its own node",
			     node, core->cpu, core->node);
	}
}

static void check_link(const struct subject *subject, const char *directory)
{
	double speed_bps = sysfs_number(directory, "speed") * 1e6;

	if (sysfs_number(directory, "carrier") != 1)
		find(subject, subject->port->kind == DEVICE_PCI ? SPOILS : STOPS,
		     "it has no link; run `ip link set %s up`, and check the cable and that FEC "
		     "matches the switch's",
		     subject->interface);
	/* The speed of a virtual interface means nothing. */
	else if (speed_bps > 0 && speed_bps != subject->line_rate_bps &&
	         count_matches(subject->directory, "vendor"))
		find(subject, SPOILS,
		     "its link runs at %g Gb/s, but the config says %g; change the config's speed, "
		     "or run `ethtool -s %s speed %.0f`",
		     speed_bps / 1e9, subject->line_rate_bps / 1e9, subject->interface,
		     subject->line_rate_bps / 1e6);
	if (speed_bps >= FEC_NEEDED_BPS && ethtool_fec_is_off(subject->interface))
		find(subject, SPOILS,
		     "FEC is off, so bit errors will look like loss; run `ethtool --set-fec %s "
		     "encoding rs`, and match it on the switch",
		     subject->interface);
}

static void check_interface(const struct subject *subject)
{
	g_autofree char *directory =
		g_build_filename(subject->survey->sysfs, "class/net", subject->interface, NULL);
	double mtu = sysfs_number(directory, "mtu");
	uint32_t needed = subject->longest_frame - ETHERNET_BYTES;
	size_t queues = count_matches(directory, "queues/rx-*");

	if (mtu < 0) {
		find(subject, STOPS, "there is no such interface; `ip link` lists them");
		return;
	}
	check_link(subject, directory);
	/* DPDK sets a PCI port's MTU itself. */
	if (mtu < needed && port_is_interface(subject->port))
		find(subject, STOPS,
		     "its MTU is %.0f, but the config needs %u; run `ip link set %s mtu %u`, or "
		     "lower the IB MTU",
		     mtu, needed, subject->interface, needed);
	if (subject->port->kind == DEVICE_AF_XDP && queues > MAX(subject->port->queues, 1))
		find(subject, SPOILS,
		     "it has %zu receive queues, and frames on those that rocemu does not read are "
		     "dropped; set `queues` to %zu, or run `ethtool -L %s combined %u`",
		     queues, queues, subject->interface, MAX(subject->port->queues, 1));
}

static void check_frame_limit(const struct subject *subject)
{
	if (subject->port->kind == DEVICE_AF_XDP && subject->longest_frame > AF_XDP_LONGEST_FRAME)
		find(subject, STOPS,
		     "AF_XDP carries frames of up to %d bytes, but the config needs %u; use an IB "
		     "MTU of 2048, or af_packet:",
		     AF_XDP_LONGEST_FRAME, subject->longest_frame);
	else if (subject->longest_frame > subject->port->max_frame_bytes)
		find(subject, STOPS, "the config needs frames of %u bytes; raise `max_frame_bytes`",
		     subject->longest_frame);
}

static uint64_t free_hugepage_bytes(const char *directory)
{
	g_autoptr(GDir) sizes = g_dir_open(directory, 0, NULL);
	const char *name;
	uint64_t bytes = 0;

	while (sizes && (name = g_dir_read_name(sizes))) {
		g_autofree char *path = g_build_filename(directory, name, NULL);
		double pages = sysfs_number(path, "free_hugepages");

		if (pages > 0 && g_str_has_prefix(name, "hugepages-"))
			bytes += (uint64_t)pages *
			                 g_ascii_strtoull(name + strlen("hugepages-"), NULL, 10)
			         << 10;
	}
	return bytes;
}

/* It asks each port's node for all that the process needs, which errs on the safe side. */
static void check_hugepages(const struct subject *subject)
{
	const struct survey *survey = subject->survey;
	int node = survey->host->devices[subject->index].node;
	g_autofree char *directory =
		node < 0 ? g_strconcat(survey->sysfs, "/kernel/mm/hugepages", NULL)
			 : g_strdup_printf("%s/devices/system/node/node%d/hugepages", survey->sysfs,
	                                   node);
	uint64_t free_mib = free_hugepage_bytes(directory) >> 20,
		 needed_mib = port_host_memory(survey->host) >> 20;

	if (free_mib < needed_mib)
		find(subject, free_mib ? SPOILS : STOPS,
		     "NUMA node %d has %" PRIu64
		     " MiB of free hugepages, and the pools may take %" PRIu64
		     "; run `dpdk-hugepages.py --node %d --setup %" PRIu64 "G`",
		     MAX(node, 0), free_mib, needed_mib, MAX(node, 0), needed_mib / 1024 + 1);
}

static void check_port(const struct subject *subject)
{
	bool pci = subject->port->kind == DEVICE_PCI;

	if (pci && !count_matches(subject->directory, "vendor")) {
		find(subject, STOPS,
		     "this machine has no such PCI device; `dpdk-devbind.py --status` lists them");
		return;
	}
	check_frame_limit(subject);
	if (pci) {
		check_driver(subject);
		check_hugepages(subject);
	}
	if (subject->interface)
		check_interface(subject);
	if (subject->directory) {
		check_numa(subject);
		check_pcie(subject);
		check_roce_engine(subject);
	}
}

static bool survey_ports(struct survey *survey, GError **error)
{
	const struct device_settings *settings = survey->host->settings;
	const struct plan *plan = survey->qp_map->plan;

	for (uint32_t i = 0; i < plan->port_count; i++) {
		uint32_t index = device_settings_find(settings, plan->ports[i].location);
		const struct port_settings *port = &settings->ports[index];
		g_autofree char *directory = sysfs_device_directory(survey->sysfs, port);
		g_autofree char *interface = sysfs_interface(survey->sysfs, port);

		if (port_host_owns(survey->host, index))
			check_port(&(struct subject){
				survey, index, port, plan->ports[i].settings.line_rate_bps,
				qp_map_max_frame(survey->qp_map, i), directory, interface});
	}
	return !survey->stoppers ||
	       run_error(error, "%u of the findings would stop a run", survey->stoppers);
}

bool preflight_in(const char *sysfs, uint32_t process, const struct testbed *testbed,
                  const struct plan *plan, GPtrArray *findings, GError **error)
{
	struct qp_map qp_map;

	if (!testbed->devices)
		return true;

	g_autoptr(port_host_t) host =
		port_host_new(&(struct host_request){testbed->devices, sysfs, process,
	                                             .default_workers = MAX_WORKERS},
	                      error);

	if (!host || !qp_map_build(plan, 1, &qp_map, error))
		return false;

	bool sound = dpdk_check_cabling(testbed->devices, &qp_map, error) &&
	             survey_ports(&(struct survey){sysfs, &qp_map, host, findings, 0}, error);

	qp_map_clear(&qp_map);
	return sound;
}

bool preflight(const struct testbed *testbed, const struct plan *plan, GPtrArray *findings,
               GError **error)
{
	if (testbed->devices && testbed->devices->process_count > 1)
		g_ptr_array_add(findings,
		                g_strdup("only process 0's hardware is examined; examine another "
		                         "server's by itself, with a testbed of its ports"));
	return preflight_in(SYSFS_ROOT, 0, testbed, plan, findings, error);
}
