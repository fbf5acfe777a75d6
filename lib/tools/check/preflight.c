/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/check/preflight.h"

#include "backend/dpdk/cabling.h"
#include "port/ethtool.h"
#include "port/host.h"
#include "port/hugepages.h"
#include "port/nic_model.h"
#include "port/nic_setup.h"

#define FEC_NEEDED_BPS 100e9

enum severity {
	SEVERITY_WARNING, /* a run would go ahead, but its figures may mislead */
	SEVERITY_ERROR,   /* a run would fail */
};

struct survey {
	const char *sysfs;
	const struct qp_map *qp_map;
	const struct port_host *host;
	GPtrArray *findings;
	unsigned error_count;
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
static void add_finding(const struct subject *subject, enum severity severity, const char *format,
                        ...)
{
	g_autofree char *text = NULL;

	FORMATTED(text, format);
	g_ptr_array_add(subject->survey->findings,
	                g_strdup_printf("port \"%s\" (%s): %s", subject->port->location,
	                                subject->port->device, text));
	subject->survey->error_count += severity == SEVERITY_ERROR;
}

/* Frees the remedy, which is NULL if nothing is amiss. */
static void add_remedy(const struct subject *subject, enum severity severity, struct remedy *remedy)
{
	g_autofree char *text = remedy ? remedy_text(remedy) : NULL;

	if (text)
		add_finding(subject, severity, "%s", text);
	remedy_free(remedy);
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

static void check_numa(const struct subject *subject)
{
	const struct port_host *host = subject->survey->host;
	const struct port_workers *workers = &host->cores->ports[subject->index];
	int node = host->devices[subject->index].node;

	for (uint32_t i = 0; node >= 0 && i < workers->count; i++) {
		const struct poll_core *core = &host->cores->workers[workers->workers[i]];

		if (core->node != node)
			add_finding(subject, SEVERITY_WARNING,
			            "the NIC is on NUMA node %d, but CPU %d is on node %d; give "
			            "the port `cores` of the NIC's node",
			            node, core->cpu, core->node);
	}
}

static void check_link(const struct subject *subject, const char *directory)
{
	double speed_bps = sysfs_number(directory, "speed") * 1e6;

	if (sysfs_number(directory, "carrier") != 1)
		add_finding(
			subject,
			subject->port->kind == DEVICE_PCI ? SEVERITY_WARNING : SEVERITY_ERROR,
			"it has no link; run `ip link set %s up`, and check the cable and that FEC "
			"matches the switch's",
			subject->interface);
	/* The speed of a virtual interface means nothing. */
	else if (speed_bps > 0 && speed_bps < subject->line_rate_bps &&
	         nic_has_real_speed(subject->directory))
		add_finding(subject, SEVERITY_ERROR,
		            "its link runs at %g Gb/s, but the config says %g; change the config's "
		            "speed, "
		            "or run `ethtool -s %s speed %.0f`",
		            speed_bps / 1e9, subject->line_rate_bps / 1e9, subject->interface,
		            subject->line_rate_bps / 1e6);
	if (speed_bps >= FEC_NEEDED_BPS && ethtool_fec_is_off(subject->interface))
		add_finding(
			subject, SEVERITY_WARNING,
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
	size_t queues = sysfs_count(directory, "queues/rx-*");

	if (mtu < 0) {
		add_finding(subject, SEVERITY_ERROR,
		            "there is no such interface; `ip link` lists them");
		return;
	}
	check_link(subject, directory);
	/* DPDK sets a PCI port's MTU itself. */
	if (mtu < needed && port_is_interface(subject->port))
		add_finding(
			subject, SEVERITY_ERROR,
			"its MTU is %.0f, but the config needs %u; run `ip link set %s mtu %u`, or "
			"lower the IB MTU",
			mtu, needed, subject->interface, needed);
	if (subject->port->kind == DEVICE_AF_XDP && queues > MAX(subject->port->queues, 1))
		add_finding(subject, SEVERITY_WARNING,
		            "the interface has %zu receive queues, and frames on those that rocemu "
		            "does not read are dropped; set `queues` to %zu, or run `ethtool -L %s "
		            "combined %u`",
		            queues, queues, subject->interface, MAX(subject->port->queues, 1));
}

static void check_frame_limit(const struct subject *subject)
{
	if (subject->port->kind == DEVICE_AF_XDP && subject->longest_frame > AF_XDP_LONGEST_FRAME)
		add_finding(subject, SEVERITY_ERROR,
		            "AF_XDP carries frames of up to %d bytes, but the config needs %u; use "
		            "an IB MTU of 2048, or an af_packet: device",
		            AF_XDP_LONGEST_FRAME, subject->longest_frame);
	else if (subject->longest_frame > subject->port->max_frame_bytes)
		add_finding(subject, SEVERITY_ERROR,
		            "the config needs frames of %u bytes; raise `max_frame_bytes`",
		            subject->longest_frame);
}

/* It asks each port's node for all that the process needs, which errs on the safe side. */
static void check_hugepages(const struct subject *subject)
{
	const struct survey *survey = subject->survey;
	int node = survey->host->devices[subject->index].node;

	add_remedy(subject,
	           hugepages_of_node(survey->sysfs, node).free_mib ? SEVERITY_WARNING
	                                                           : SEVERITY_ERROR,
	           hugepages_remedy(survey->sysfs, node, port_host_memory(survey->host)));
}

static void check_port(const struct subject *subject)
{
	bool pci = subject->port->kind == DEVICE_PCI;

	if (pci && !sysfs_count(subject->directory, "vendor")) {
		add_finding(subject, SEVERITY_ERROR,
		            "this machine has no such PCI device; `rocemu check` lists its NICs");
		return;
	}
	check_frame_limit(subject);

	g_autofree char *obstacle = nic_model_obstacle(subject->survey->sysfs, subject->port);

	/* The user's own arguments may load a driver from elsewhere. Opening the port will tell. */
	if (obstacle)
		add_finding(subject,
		            subject->survey->host->settings->eal_argument_count ? SEVERITY_WARNING
		                                                                : SEVERITY_ERROR,
		            "%s", obstacle);
	if (pci)
		check_hugepages(subject);
	/* Removing the obstacle may replace the interface, or take it away. */
	if (subject->interface && !obstacle)
		check_interface(subject);
	if (subject->directory) {
		check_numa(subject);
		add_remedy(subject, SEVERITY_WARNING,
		           nic_pcie_remedy(subject->directory, card_rate_bps(subject)));
		add_remedy(subject, SEVERITY_WARNING, nic_roce_engine_remedy(subject->directory));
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
	return !survey->error_count ||
	       run_error(error, "%u of the findings would stop a run", survey->error_count);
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
