/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/endpoints.h"

#include "otg/codec/builder.h"
#include "otg/plan/ib_mtu.h"
#include "otg/plan/speeds.h"
#include "otg/proto/bounds.h"
#include "tools/shared_flags.h"

#define HOST "host"
#define OTG_MAX_TIMEOUT (5369 * PS_PER_MS)
#define STANDARD_ETHERNET_MTU 1500
#define USUAL_INTERCONNECT_GBPS 3600
#define MAX_INTERCONNECT_GBPS 1000000

static const char *const set_by_config[] = {
	"xpus-per-host", "interconnect", "ports", "speed",   "no-pfc",  "pfc",           "ipv6",
	"vlan",          "routed",       "mtu",   "timeout", "retries", "rx-reordering", NULL,
};

const struct flag endpoint_flags[] = {
	{.heading = "Hosts"},
	{"xpus-per-host", FLAG_AT(struct endpoint_options, xpus_per_host), &flag_number,
         "Put this many ranks in each host. Each rank is one XPU (a GPU or other accelerator), "
         "with its own NIC on its own rail",
         .initial = "1", .min = 1, .max = OTG_MAX_RANKS,
         .given = FLAG_AT(struct endpoint_options, has_xpus_per_host)},
	{"interconnect", FLAG_AT(struct endpoint_options, interconnect_gbps), &flag_speed,
         "Give each XPU this bandwidth to the other XPUs of its host, in Gb/s. With 0, all traffic "
         "crosses the network",
         .automatic = G_STRINGIFY(USUAL_INTERCONNECT_GBPS) ", as NVLink gives an H100",
         .max = MAX_INTERCONNECT_GBPS, .given = FLAG_AT(struct endpoint_options, has_interconnect)},
	{"config", FLAG_AT(struct endpoint_options, config), &flag_path,
         .help = "Take the hosts, ports, addresses and rank bindings from this OTG config instead "
                 "of from options. The config's own workload is not run",
         .replaces = set_by_config},
	{.heading = "Ports"},
	{"ports", FLAG_AT(struct endpoint_options, ports), &flag_number,
         "Spread the ranks over this many ports, which are the testbed's locations 1, 2 and so on. "
         "The ranks take the ports in turn",
         .initial = "0", .automatic = "one port per rank", .min = 1, .max = OTG_MAX_PORTS},
	{SPEED_FLAG(struct endpoint_options, speed_gbps),
         .given = FLAG_AT(struct endpoint_options, has_speed)},
	{"no-pfc", FLAG_AT(struct endpoint_options, no_pfc), &flag_switch,
         .help = "Turn off priority flow control (PFC) on the ports"},
	{"pfc", FLAG_AT(struct endpoint_options, pfc), &flag_switch,
         .help = "Turn on PFC with --transport mrc, which otherwise runs without PFC"},
	{.heading = "Addresses"},
	{"ipv6", FLAG_AT(struct endpoint_options, ipv6), &flag_switch,
         .help = "Use IPv6 addresses from 2001:2::/48 instead of IPv4 addresses from "
                 "198.18.0.0/15"},
	{VLAN_FLAG(struct endpoint_options, vlan)},
	{ROUTED_FLAG(struct endpoint_options, routed)},
	{.heading = "Transport"},
	{"transport", FLAG_AT(struct endpoint_options, transport), &flag_word,
         "Choose the RDMA transport: rc is Reliable Connection, and mrc is Multipath RC, which "
         "sprays each queue pair's frames over many paths",
         .placeholder = "NAME", .automatic = "the testbed's nic.transport, or else rc",
         .choices = transport_names},
	{ANY_MTU_FLAG(struct endpoint_options, mtu)},
	{"message-size", FLAG_AT(struct endpoint_options, message_bytes), &flag_size,
         "Cut each transfer into RDMA messages of at most this size", .initial = "128K", .min = 1,
         .max = MESSAGE_MAX_BYTES},
	{"qps", FLAG_AT(struct endpoint_options, qps), &flag_number,
         "Connect each pair of ranks with this many queue pairs (QPs)", .initial = "1", .min = 1,
         .max = OTG_MAX_QPS_PER_PAIR},
	{"verb", FLAG_AT(struct endpoint_options, verb), &flag_word,
         "Carry the data with this RDMA operation", .placeholder = "VERB", .initial = "write",
         FLAG_CHOICES("write", "send")},
	{TIMEOUT_FLAG(struct endpoint_options, timeout, &flag_whole_ms), .min = PS_PER_MS,
         .max = OTG_MAX_TIMEOUT, .given = FLAG_AT(struct endpoint_options, has_timeout)},
	{RETRIES_FLAG(struct endpoint_options, retries)},
	{RX_REORDERING_FLAG(struct endpoint_options, rx_reordering)},
	{0},
};

static json_t *build_port_options(json_t *port_name, const struct endpoint_options *options)
{
	json_t *timeout = options->has_timeout
	                          ? json_integer((json_int_t)(options->timeout / PS_PER_MS))
	                          : NULL;
	json_t *rocev2 = json_pack("{s:{s:s, s:{s:o*, s:i}}}", "connection_type", "choice",
	                           "reliable_connection", "reliable_connection",
	                           "retransmission_timeout_value", timeout,
	                           "retransmission_retry_count", (int)options->retries);

	if (options->rx_reordering)
		json_object_set_new(rocev2, "enable_rx_reordering", json_true());
	return json_pack("{s:O, s:[{s:s, s:o}]}", "port_name", port_name, "protocols", "choice",
	                 "rocev2", "rocev2", rocev2);
}

static void add_ports(json_t *config, const struct endpoint_options *options)
{
	json_t *layer1 =
		json_pack("{s:s, s:s}", "name", "layer1", "speed", speed_name(options->speed_gbps));
	json_t *per_port = json_array();

	for (uint32_t p = 1; p <= options->ports; p++) {
		g_autoptr(json_t) name = json_sprintf("port%u", p);

		json_array_append_new(
			list_in(config, "ports"),
			json_pack("{s:O, s:o}", "name", name, "location", json_sprintf("%u", p)));
		json_array_append(list_in(layer1, "port_names"), name);
		json_array_append_new(per_port, build_port_options(name, options));
	}
	if (!options->no_pfc)
		json_object_set_new(
			layer1, "flow_control",
			json_pack("{s:s, s:{}}", "choice", "ieee_802_1qbb", "ieee_802_1qbb"));
	json_array_append_new(list_in(config, "layer1"), layer1);
	json_object_set_new(config, "options", json_pack("{s:o}", "per_port_options", per_port));
}

/* A NIC's place in its host is its rail. */
static json_t *component_ref(uint32_t rank, const char *component,
                             const struct endpoint_options *options)
{
	return json_pack("{s:s, s:i, s:s, s:i}", "device_instance_name", HOST, "device_index",
	                 (int)(rank / options->xpus_per_host), "component_name", component,
	                 "component_index", (int)(rank % options->xpus_per_host));
}

static void add_rank(json_t *config, json_t *bindings, uint32_t rank,
                     const struct endpoint_options *options, const struct transport_ops *transport)
{
	const struct addressing addressing = {
		.ipv6 = options->ipv6,
		.routed = options->routed,
		.vlan = options->vlan,
		.ethernet_mtu = MAX(STANDARD_ETHERNET_MTU,
	                            options->mtu + roce_overhead(transport, !options->ipv6)),
	};
	g_autofree char *name = g_strdup_printf("rank%u", rank);
	g_autofree char *port = g_strdup_printf("port%u", rank % options->ports + 1);
	json_t *device = otg_into_json(build_device(name, port, rank, &addressing));

	json_object_set_new(device, "rocev2",
	                    json_pack("{s:[{s:s+, s:i}]}",
	                              options->ipv6 ? "ipv6_interfaces" : "ipv4_interfaces",
	                              options->ipv6 ? "ipv6_name" : "ipv4_name", name, "-ip",
	                              "ib_mtu", (int)options->mtu));
	json_array_append_new(list_in(config, "devices"), device);
	json_array_append_new(list_in(bindings, "rank_bindings"),
	                      json_pack("{s:i, s:o, s:[o]}", "rank_id", (int)rank,
	                                "infrastructure_ref", component_ref(rank, "xpu", options),
	                                "nic_refs", component_ref(rank, "nic", options)));
	json_array_append_new(list_in(bindings, "nic_bindings"),
	                      json_pack("{s:o, s:s+}", "infrastructure_ref",
	                                component_ref(rank, "nic", options), "ethernet_name", name,
	                                "-eth"));
}

static json_t *build_infrastructure(const struct endpoint_options *options, uint32_t ranks)
{
	uint32_t xpus = options->xpus_per_host;
	json_t *host = json_pack("{s:s, s:{s:s, s:i, s:i}}", "choice", "generic", "generic", "name",
	                         HOST, "xpu_count", (int)xpus, "xpu_interconnect_bandwidth_gbps",
	                         (int)options->interconnect_gbps);
	json_t *hosts = json_pack("{s:s, s:{s:i, s:o}}", "choice", "uniform", "uniform", "count",
	                          (int)((ranks + xpus - 1) / xpus), "host", host);

	return json_pack("{s:s, s:{s:{s:o, s:{s:s, s:{}}}}}", "choice", "high_level", "high_level",
	                 "config", "hosts", hosts, "fabric", "choice", "blackbox", "blackbox");
}

static bool check_flags(const struct endpoint_options *options, uint32_t ranks, GError **error)
{
	if (options->ports > ranks)
		return input_error(
			error, "--ports: %u is more than the %u ranks, and each port needs a rank",
			options->ports, ranks);
	if (options->pfc && options->no_pfc)
		return input_error(error, "--pfc and --no-pfc contradict each other");
	if (options->has_interconnect && options->xpus_per_host == 1)
		return input_error(error, "--interconnect: a host of one XPU has no interconnect; "
		                          "add --xpus-per-host N");
	return true;
}

static json_t *config_of_flags(const struct endpoint_options *options,
                               const struct testbed *testbed, uint32_t ranks, uint32_t max_frame,
                               json_t *workload, GError **error)
{
	uint32_t link_bytes = ETHERNET_BYTES + (options->vlan != NO_VLAN ? VLAN_BYTES : 0);
	const struct transport_ops *transport = testbed_transport(testbed);
	struct endpoint_options settled = *options;

	if (!check_flags(options, ranks, error))
		return NULL;
	if (!options->has_interconnect)
		settled.interconnect_gbps = USUAL_INTERCONNECT_GBPS;
	/* MRC is made for fabrics that do not pause, and has a time-out of its own. */
	if (testbed->transport == TRANSPORT_MRC)
		settled.no_pfc = !options->pfc;
	else
		settled.has_timeout = true;
	settled.ports = options->ports ?: ranks;
	settled.mtu =
		options->mtu ?: ib_mtu_within(transport, max_frame - link_bytes, !options->ipv6);

	json_t *config = json_object(), *bindings = json_object();
	json_t *hosts = options->xpus_per_host > 1 ? build_infrastructure(&settled, ranks) : NULL;

	add_ports(config, &settled);
	for (uint32_t rank = 0; rank < ranks; rank++)
		add_rank(config, bindings, rank, &settled, transport);
	json_object_set_new(config, "collective_communications",
	                    json_pack("{s:O*, s:o*, s:{s:s, s:o}}", "workload", workload,
	                              "infrastructure", hosts, "bindings", "choice",
	                              "basic_binding", "basic_binding", bindings));
	return config;
}

static bool check_rank_bindings(const Otg__Config *config, uint32_t ranks, GError **error)
{
	const Otg__CollectiveCommunications *root = config->collective_communications;
	const Otg__BasicBinding *bindings =
		root && root->bindings ? root->bindings->basic_binding : NULL;
	size_t bound = bindings ? bindings->n_rank_bindings : 0;

	if (!bound)
		return input_error(error, "collective_communications.bindings: --config needs "
		                          "rank_bindings, and there are none");
	return !ranks || ranks == bound ||
	       input_error(error, "the config binds %zu ranks, and the command asks for %u", bound,
	                   ranks);
}

static json_t *config_of_file(const char *path, uint32_t ranks, json_t *workload, GError **error)
{
	g_autoptr(json_t) written = json_read_file(path, error);

	if (!written)
		return NULL;

	Otg__Config *message = otg_from_json(&otg__config__descriptor, written, error);

	if (!message || !check_rank_bindings(message, ranks, error)) {
		otg_free(message);
		g_prefix_error(error, "%s: ", path);
		return NULL;
	}
	g_clear_pointer(&message->collective_communications->workload, otg_free);

	json_t *config = otg_into_json(message);

	if (workload)
		json_object_set(json_object_get(config, "collective_communications"), "workload",
		                workload);
	return config;
}

json_t *endpoints_config(const struct endpoint_options *options, const struct testbed *testbed,
                         uint32_t ranks, uint32_t max_frame, json_t *workload, GError **error)
{
	json_t *config = NULL;

	if (testbed->transport == TRANSPORT_MRC && g_str_equal(options->verb, "send"))
		input_error(error, "--verb: MRC has no SEND; give --verb write, or --transport rc");
	else if (options->config)
		config = config_of_file(options->config, ranks, workload, error);
	else
		config = config_of_flags(options, testbed, ranks, max_frame, workload, error);
	json_decref(workload);
	return config;
}

json_t *endpoints_transport(const struct endpoint_options *options)
{
	return json_pack("{s:s, s:{s:I, s:i, s:s}}", "choice", "rocev2", "rocev2",
	                 "rdma_message_size", (json_int_t)options->message_bytes,
	                 "qps_per_rankpair", (int)options->qps, "verb", options->verb);
}

struct transport_settings endpoints_transport_settings(const struct endpoint_options *options)
{
	return (struct transport_settings){
		.message_bytes = options->message_bytes,
		.qps_per_pair = options->qps,
		.verb = g_str_equal(options->verb, "send") ? VERB_SEND : VERB_WRITE,
		.reuse_qps = true,
	};
}
