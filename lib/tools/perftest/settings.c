/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/settings.h"

#include "tools/shared_flags.h"

#define ITERATIONS_BY_VERB (-1)

static bool parse_verb(const struct flag *flag, const char *text, void *member)
{
	static const enum verb verbs[] = {VERB_WRITE, VERB_SEND, VERB_READ};

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		if (g_str_equal(text, flag->choices[i])) {
			*(enum verb *)member = verbs[i];
			return true;
		}
	return false;
}

static const char *advise_on_verb(const struct flag *flag G_GNUC_UNUSED, const char *text)
{
	if (strstr(text, "atomic"))
		return "rocemu has no atomics; type write, send or read";
	return strstr(text, "lat") ? "rocemu has no latency tests; type write, send or read" : NULL;
}

static const struct flag_kind flag_verb = {"TEST", sizeof(enum verb), parse_verb,
                                           .allowed = "write, send or read",
                                           .advise = advise_on_verb};

static bool parse_subnet_address(const struct flag *flag G_GNUC_UNUSED, const char *text,
                                 void *member)
{
	struct subnet_address *address = member;
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);
	guint64 prefix;

	if (g_strv_length(parts) != 2 || !ip_parse(parts[0], &address->ip) ||
	    !g_ascii_string_to_unsigned(parts[1], 10, 1, ip_is_v4(&address->ip) ? 32 : 128, &prefix,
	                                NULL))
		return false;
	address->prefix = (uint8_t)prefix;
	return true;
}

static const struct flag_kind flag_subnet_address = {
	"ADDRESS/PREFIX", sizeof(struct subnet_address), parse_subnet_address,
	.allowed = "an IPv4 or IPv6 address and its prefix length, such as 192.0.2.1/24"};

#define AT(member) FLAG_AT(struct perftest_settings, member)

const struct flag perftest_flags[] = {
	{"test", AT(verb), &flag_verb, "The test, which must be the one that the peer runs",
         .is_operand = true, .is_required = true, FLAG_CHOICES("write", "send", "read")},
	{.heading = "Emulated NIC"},
	{"ip", AT(own), &flag_subnet_address, "Its address, which no kernel may have too",
         .is_required = true},
	{"gateway", AT(gateway), &flag_ip, "Its gateway", .given = AT(has_gateway)},
	{"mac", AT(mac), &flag_mac, "Its Ethernet address", .automatic = "made from its IP address",
         .given = AT(has_mac)},
	{VLAN_FLAG(struct perftest_settings, vlan)},
	{"location", AT(location), &flag_text, "The port of the testbed that it is on",
         .placeholder = "LOCATION", .initial = "1"},
	{SPEED_FLAG(struct perftest_settings, speed_gbps)},
	{.heading = "Peer"},
	{"connect", AT(address), &flag_ip, "Be the client of the server at this address",
         .given = AT(is_client)},
	{"listen", AT(address), &flag_ip,
         "Be the server, and take the client's TCP connection at this address of the host",
         .given = AT(listens_on_tcp)},
	{"port", AT(port), &flag_number, "The server's port", 'p', .initial = "18515", .min = 1,
         .max = UINT16_MAX},
	{"rdma_cm", AT(rdma_cm), &flag_switch, "Connect by the connection manager, without TCP",
         .letter = 'R'},
	{"wait", AT(wait), &flag_duration, "How long the peer may be silent", .initial = "60s",
         .min = PS_PER_NS, .max = DURATION_MAX},
	{.heading = "Traffic"},
	{"size", AT(message_bytes), &flag_size, "The size of each message", 's', .initial = "64K",
         .min = 1, .max = MESSAGE_MAX_BYTES, .given = AT(has_size)},
	{"iters", AT(iterations), &flag_number, "How many messages to send on each QP", 'n',
         .initial = "-1", .automatic = "perftest's own count: 5000 writes, or 1000 sends or reads",
         .min = 1, .max = UINT32_MAX},
	{"qp", AT(qps), &flag_number, "How many QPs to use, which must be as many as the peer's",
         'q', .initial = "1", .min = 1, .max = PERFTEST_MAX_QPS},
	{"outs", AT(reads), &flag_number,
         "How many READs may be outstanding, unless the peer allows fewer", 'o',
         .initial = G_STRINGIFY(MAX_READS), .min = 1, .max = MAX_READS, .given = AT(has_reads)},
	{MTU_FLAG(struct perftest_settings, mtu), .letter = 'm',
         FLAG_CHOICES("256", "512", "1024", "2048", "4096")},
	{"tclass", AT(traffic_class), &flag_number,
         "The traffic class of data and ACKs: four times the DSCP, plus the ECN bits",
         .initial = "0", .max = UINT8_MAX},
	{TIMEOUT_FLAG(struct perftest_settings, timeout, &flag_duration), .min = PS_PER_NS,
         .max = DURATION_MAX},
	{RETRIES_FLAG(struct perftest_settings, retries)},
	{FLAG_GROUP(struct perftest_settings, run, single_run_flags)},
	{TABLES_FLAG(struct perftest_settings, run.output.tables), .initial = "perftest"},
	{FLAG_GROUP(struct perftest_settings, lacking, lacking_mode_flags)},
	{0},
};

static bool check_role(const struct perftest_settings *settings, GError **error)
{
	bool has_count = settings->iterations != ITERATIONS_BY_VERB;
	bool has_duration = settings->run.options.duration;

	if (settings->listens_on_tcp && (settings->is_client || settings->rdma_cm))
		return input_error(error, "--listen: only a server without -R uses TCP to listen");
	if (has_duration && (settings->verb == VERB_SEND || has_count))
		return input_error(error, "--duration: not with -n, nor with send, whose server "
		                          "counts messages");
	if (!settings->is_client && (settings->has_size || has_count || has_duration))
		return input_error(error, "-s, -n and --duration: the client decides these");
	return settings->is_client || settings->listens_on_tcp || settings->rdma_cm ||
	       input_error(error, "give --connect ADDRESS to be the client, or --listen ADDRESS or "
	                          "-R to be the server");
}

bool perftest_settings_check(const struct perftest_settings *settings, GError **error)
{
	if (!modes_check_flags(&settings->lacking, error))
		return false;
	if (settings->has_reads && settings->verb != VERB_READ)
		return input_error(error, "-o, --outs: only the read test has READs");
	if (settings->has_gateway && ip_is_v4(&settings->gateway) != ip_is_v4(&settings->own.ip))
		return input_error(error, "--gateway: its IP version is not that of --ip");
	return check_role(settings, error) && run_request_check(&settings->run, error);
}

uint64_t perftest_iterations(const struct perftest_settings *settings)
{
	if (settings->run.options.duration)
		return 0;
	if (settings->iterations == ITERATIONS_BY_VERB)
		return settings->verb == VERB_WRITE ? 5000 : 1000;
	return (uint64_t)settings->iterations;
}
