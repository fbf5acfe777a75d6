/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/settings.h"

#include "otg/plan/plan.h"
#include "roce/opcode.h"
#include "tools/flag.h"

struct perftest_options perftest_options_default(void)
{
	return (struct perftest_options){
		.port = 18515,
		.qps = 1,
		.speed_gbps = 400,
		.retries = 7,
		.vlan = -1,
		.iterations = -1,
	};
}

void perftest_options_clear(struct perftest_options *options)
{
	char *strings[] = {options->ip,       options->gateway, options->mac,
	                   options->location, options->server,  options->listen,
	                   options->size,     options->timeout, options->wait};

	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		g_free(strings[i]);
}

GOptionEntry *perftest_option_entries(struct perftest_options *options)
{
	const GOptionEntry entries[] = {
		{"ip", 0, 0, G_OPTION_ARG_STRING, &options->ip,
	         "The emulated NIC's address, which no kernel may have too", "ADDRESS/PREFIX"},
		{"gateway", 0, 0, G_OPTION_ARG_STRING, &options->gateway, "Its gateway", "ADDRESS"},
		{"mac", 0, 0, G_OPTION_ARG_STRING, &options->mac,
	         "Its MAC address (from its IP address)", "MAC"},
		{"vlan", 0, 0, G_OPTION_ARG_INT, &options->vlan, "Its VLAN (none)", "ID"},
		{"location", 0, 0, G_OPTION_ARG_STRING, &options->location,
	         "The testbed's port to use (1)", "LOCATION"},
		{"speed", 0, 0, G_OPTION_ARG_INT, &options->speed_gbps, "Line rate (400)", "GBPS"},
		{"connect", 0, 0, G_OPTION_ARG_STRING, &options->server,
	         "Be the client of the server at this address", "ADDRESS"},
		{"listen", 0, 0, G_OPTION_ARG_STRING, &options->listen,
	         "As the server without -R, this host's address for the TCP exchange", "ADDRESS"},
		{"port", 'p', 0, G_OPTION_ARG_INT, &options->port, "The server's port (18515)",
	         "N"},
		{"rdma_cm", 'R', 0, G_OPTION_ARG_NONE, &options->rdma_cm,
	         "Connect by the connection manager, without TCP", NULL},
		{"size", 's', 0, G_OPTION_ARG_STRING, &options->size, "Bytes in a message (64K)",
	         "SIZE"},
		{"iters", 'n', 0, G_OPTION_ARG_INT64, &options->iterations,
	         "Messages on each QP (5000 for write, else 1000)", "N"},
		{"qp", 'q', 0, G_OPTION_ARG_INT, &options->qps, "QPs, as many as the peer's (1)",
	         "N"},
		{"mtu", 'm', 0, G_OPTION_ARG_INT, &options->mtu,
	         "The largest IB MTU to agree to (the most the device carries)", "BYTES"},
		{"tclass", 0, 0, G_OPTION_ARG_INT, &options->traffic_class,
	         "DSCP x 4 + ECN, of data and ACKs (0)", "N"},
		{"timeout", 0, 0, G_OPTION_ARG_STRING, &options->timeout,
	         "Retransmission time-out (67ms)", "TIME"},
		{"retries", 0, 0, G_OPTION_ARG_INT, &options->retries, "Retry limit (7)", "N"},
		{"wait", 0, 0, G_OPTION_ARG_STRING, &options->wait,
	         "How long the peer may be silent (60s)", "TIME"},
		{0},
	};

	return g_memdup2(entries, sizeof(entries));
}

static bool read_address(const char *place, const char *text, struct ip_addr *ip, GError **error)
{
	return ip_parse(text, ip) ||
	       input_error(error, "%s: \"%s\" is not an IPv4 or IPv6 address", place, text);
}

static bool read_role(const struct perftest_setup *setup, struct perftest_settings *settings,
                      GError **error)
{
	const struct perftest_options *options = setup->options;

	settings->is_client = options->server != NULL;
	if (options->listen && (options->server || options->rdma_cm))
		return input_error(error, "--listen: only a server without -R uses TCP to listen");
	if (options->server)
		return read_address("--connect", options->server, &settings->address, error);
	if (options->size || options->iterations != -1 || setup->run.duration)
		return input_error(error, "-s, -n and --duration: the client decides these");
	if (options->rdma_cm)
		return true;
	if (!options->listen)
		return input_error(
			error, "give --connect ADDRESS to be the client, or --listen ADDRESS or -R "
			       "to be the server");
	return read_address("--listen", options->listen, &settings->address, error);
}

static bool read_traffic(const struct perftest_setup *setup, struct perftest_settings *settings,
                         GError **error)
{
	const struct perftest_options *options = setup->options;
	int64_t iterations = options->iterations;
	uint64_t size;

	if (strcmp(setup->verb, "write") == 0)
		settings->verb = VERB_WRITE;
	else if (strcmp(setup->verb, "send") == 0)
		settings->verb = VERB_SEND;
	else if (strcmp(setup->verb, "read") == 0)
		settings->verb = VERB_READ;
	else
		return input_error(error, "\"%s\": the test is write, send or read", setup->verb);
	if (setup->run.duration && (settings->verb == VERB_SEND || iterations != -1))
		return input_error(error, "--duration: not with -n, nor with send, whose server "
		                          "counts messages");
	if (!flag_size("--size", options->size ?: "64K", MESSAGE_MAX_BYTES, &size, error))
		return false;
	if (iterations == -1)
		iterations = settings->verb == VERB_WRITE ? 5000 : 1000;
	settings->message_bytes = (uint32_t)size;
	settings->iterations = setup->run.duration ? 0 : (uint64_t)iterations;
	settings->qps = (uint32_t)options->qps;
	settings->port = (uint16_t)options->port;
	return flag_in_range("--iters", iterations, 1, UINT32_MAX, error) &&
	       flag_in_range("--qp", options->qps, 1, PERFTEST_MAX_QPS, error) &&
	       flag_in_range("--port", options->port, 1, UINT16_MAX, error) &&
	       flag_duration("--wait", options->wait ?: "60s", &settings->wait, error);
}

static bool read_subnet(const char *text, struct nic_settings *nic, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text ?: "", "/", 2);
	guint64 prefix;

	if (g_strv_length(parts) != 2 || !ip_parse(parts[0], &nic->ip) ||
	    !g_ascii_string_to_unsigned(parts[1], 10, 1, ip_is_v4(&nic->ip) ? 32 : 128, &prefix,
	                                NULL))
		return input_error(error, "--ip: give the emulated NIC's ADDRESS/PREFIX, such as "
		                          "192.0.2.1/24");
	nic->prefix = (uint8_t)prefix;
	return true;
}

static bool read_nic(const struct perftest_options *options, struct plan_nic *nic, GError **error)
{
	struct nic_settings *settings = &nic->settings;
	int mtu = options->mtu;

	if (!read_subnet(options->ip, settings, error) ||
	    !flag_in_range("--tclass", options->traffic_class, 0, UINT8_MAX, error) ||
	    (options->vlan != -1 && !flag_in_range("--vlan", options->vlan, 0, 4094, error)))
		return false;
	if (options->gateway) {
		if (!read_address("--gateway", options->gateway, &settings->gateway, error))
			return false;
		if (ip_is_v4(&settings->gateway) != ip_is_v4(&settings->ip))
			return input_error(error, "--gateway: its IP version is not that of --ip");
	}
	settings->mac.bytes[0] = 2;
	settings->mac.bytes[1] = 'R';
	memcpy(settings->mac.bytes + 2, settings->ip.bytes + 12, 4);
	if (options->mac && !mac_parse(options->mac, &settings->mac))
		return input_error(error, "--mac: \"%s\" is not a MAC address", options->mac);
	if (mtu && (mtu < 256 || mtu > 4096 || mtu & (mtu - 1)))
		return input_error(error, "--mtu: must be 256, 512, 1024, 2048 or 4096");
	if (options->vlan != -1)
		settings->vlan = (struct vlan_tag){
			ETHER_VLAN, (uint16_t)(options->traffic_class >> 5 << 13 | options->vlan)};
	nic->name = nic->ethernet_name = "perftest";
	nic->ib_mtu = (uint32_t)mtu;
	nic->data_class = (uint8_t)options->traffic_class;
	return true;
}

static bool read_transport(const struct perftest_setup *setup, struct roce_settings *roce,
                           GError **error)
{
	const struct perftest_options *options = setup->options;

	roce->ack_class = roce->nak_class = (uint8_t)options->traffic_class;
	roce->retry_limit = (uint32_t)options->retries;
	roce->full_icrc_check = setup->testbed->icrc_check != ICRC_CHECK_HEADER;
	return flag_in_range("--retries", options->retries, 0, 254, error) &&
	       flag_duration("--timeout", options->timeout ?: "67ms", &roce->retransmit_timeout,
	                     error);
}

static bool check_testbed(const struct testbed *testbed, GError **error)
{
	if (!testbed->devices)
		return input_error(error,
		                   "--testbed: a peer can only be reached through a testbed with "
		                   "\"ports\"");
	return testbed->devices->process_count <= 1 ||
	       input_error(error,
	                   "--testbed: perftest runs in one process, so no port may name another");
}

static struct plan *plan_of_port(const struct perftest_setup *setup, GError **error)
{
	const struct perftest_options *options = setup->options;
	const char *speed = flag_speed(options->speed_gbps, error);

	if (!speed || !check_testbed(setup->testbed, error))
		return NULL;

	g_autoptr(json_t) config = json_pack(
		"{s:[{s:s, s:s}], s:[{s:s, s:[s], s:s, s:i, s:{s:s}}]}", "ports", "name", "port",
		"location", options->location ?: "1", "layer1", "name", "link", "port_names",
		"port", "speed", speed, "mtu", 9000, "flow_control", "choice", "ieee_802_1qbb");

	return otg_plan(config, setup->testbed, setup->cc, error);
}

struct plan *perftest_plan(const struct perftest_setup *setup, struct perftest_settings *settings,
                           GError **error)
{
	struct plan_nic nic = {0};

	*settings = (struct perftest_settings){0};
	if (!read_traffic(setup, settings, error) || !read_role(setup, settings, error) ||
	    !read_nic(setup->options, &nic, error))
		return NULL;

	struct plan *plan = plan_of_port(setup, error);

	if (!plan)
		return NULL;
	plan->nics = plan_alloc(plan, 1, sizeof(nic));
	plan->nics[plan->nic_count++] = nic;
	if (read_transport(setup, &plan->ports[0].settings.roce, error))
		return plan;
	plan_free(plan);
	return NULL;
}

bool perftest_fit_mtu(struct plan *plan, uint32_t max_frame, GError **error)
{
	struct plan_nic *nic = &plan->nics[0];
	struct overhead overhead = nic_overhead(&nic->settings, &rc_transport);
	uint32_t most = 4096;

	while (most > 256 && overhead_longest_frame(&overhead, VERB_WRITE, most) > max_frame)
		most /= 2;
	if (nic->ib_mtu > most)
		return input_error(error, "--mtu: the device carries at most %u; raise its own MTU",
		                   most);
	nic->ib_mtu = nic->ib_mtu ?: most;
	return true;
}
