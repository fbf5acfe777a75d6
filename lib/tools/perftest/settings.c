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
	{"test", AT(verb), &flag_verb,
         "Run this bandwidth test, which must match the peer's: write for ib_write_bw, send for "
         "ib_send_bw, or read for ib_read_bw",
         .is_operand = true, .is_required = true, FLAG_CHOICES("write", "send", "read")},
	{.heading = "Emulated NIC"},
	{"ip", AT(own), &flag_subnet_address,
         "Give the emulated NIC this IP address, which must not also be configured on any host",
         .is_required = true},
	{"gateway", AT(gateway), &flag_ip, "Reach a peer in another subnet through this gateway",
         .given = AT(has_gateway)},
	{"mac", AT(mac), &flag_mac, "Give the emulated NIC this MAC address",
         .automatic = "an address that is derived from --ip", .given = AT(has_mac)},
	{VLAN_FLAG(struct perftest_settings, vlan)},
	{"location", AT(location), &flag_text,
         "Put the emulated NIC on the port that has this location in the testbed",
         .placeholder = "LOCATION", .initial = "1"},
	{SPEED_FLAG(struct perftest_settings, speed_gbps)},
	{.heading = "Peer"},
	{"connect", AT(address), &flag_ip,
         "Be the client, and connect to the perftest server at this address",
         .given = AT(is_client)},
	{"listen", AT(address), &flag_ip,
         "Be the server, and accept the client's TCP connection at this address of the local host",
         .given = AT(listens_on_tcp)},
	{"port", AT(port), &flag_number, "Use this port number for the server", 'p',
         .initial = "18515", .min = 1, .max = UINT16_MAX},
	{"rdma_cm", AT(rdma_cm), &flag_switch,
         "Connect through the RDMA connection manager instead of TCP. Without --connect, be the "
         "server",
         .letter = 'R'},
	{"wait", AT(wait), &flag_duration, "Give up when the peer has been silent for this long",
         .initial = "60s", .min = PS_PER_NS, .max = DURATION_MAX},
	{.heading = "Traffic"},
	{"size", AT(message_bytes), &flag_size, "As the client, send messages of this size", 's',
         .initial = "64K", .min = 1, .max = MESSAGE_MAX_BYTES, .given = AT(has_size)},
	{"iters", AT(iterations), &flag_number,
         "As the client, send this many messages on each queue pair", 'n', .initial = "-1",
         .automatic = "perftest's own count: 5000 writes, or 1000 sends or reads", .min = 1,
         .max = UINT32_MAX},
	{"qp", AT(qps), &flag_number,
         "Use this many queue pairs, which must be the number that the peer uses", 'q',
         .initial = "1", .min = 1, .max = PERFTEST_MAX_QPS},
	{"outs", AT(reads), &flag_number,
         "In the read test, keep up to this many READs outstanding, unless the peer allows fewer",
         'o', .initial = G_STRINGIFY(MAX_READS), .min = 1, .max = MAX_READS,
         .given = AT(has_reads)},
	{MTU_FLAG(struct perftest_settings, mtu), .letter = 'm',
         FLAG_CHOICES("256", "512", "1024", "2048", "4096")},
	{"tclass", AT(traffic_class), &flag_number,
         "Send data and ACKs with this IP traffic class, which is four times the DSCP plus the ECN "
         "bits",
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
		return input_error(error, "--listen: only a server without -R listens on TCP; "
		                          "leave --listen out, or leave out --connect and -R");
	if (has_duration && (settings->verb == VERB_SEND || has_count))
		return input_error(error, "--duration: this option cannot be combined with -n, or "
		                          "with the send test, whose server counts the messages");
	if (!settings->is_client && (settings->has_size || has_count || has_duration))
		return input_error(error, "-s, -n and --duration: the client decides these, so "
		                          "leave them out on the server");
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
		return input_error(error,
		                   "--gateway: the address must be of the same IP version as --ip");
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
