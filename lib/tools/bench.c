/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/bench.h"

#include <inttypes.h>

#include "coll/algorithm.h"
#include "otg/codec/builder.h"
#include "otg/plan/ib_mtu.h"
#include "otg/proto/bounds.h"
#include "otg/proto/config.pb-c.h"
#include "tools/flag.h"

#define HOST "host"
#define MAX_TIMEOUT_MS 5369
#define STANDARD_ETHERNET_MTU 1500

/* The flags that need parsing, as numbers and OTG's names. */
struct values {
	const char *algorithm, *speed, *verb;
	uint64_t min_bytes, max_bytes, message_bytes;
	uint32_t timeout_ms, ib_mtu, ports;
};

struct bench_options bench_options_default(void)
{
	return (struct bench_options){.factor = 2,
	                              .iterations = 1,
	                              .ranks = 8,
	                              .speed_gbps = 400,
	                              .qps = 1,
	                              .retries = 7,
	                              .vlan = -1};
}

void bench_options_clear(struct bench_options *options)
{
	g_clear_pointer(&options->min_bytes, g_free);
	g_clear_pointer(&options->max_bytes, g_free);
	g_clear_pointer(&options->message_size, g_free);
	g_clear_pointer(&options->verb, g_free);
	g_clear_pointer(&options->timeout, g_free);
}

GOptionEntry *bench_option_entries(struct bench_options *options)
{
	const GOptionEntry entries[] = {
		{"minbytes", 'b', 0, G_OPTION_ARG_STRING, &options->min_bytes, "First size (128M)",
	         "SIZE"},
		{"maxbytes", 'e', 0, G_OPTION_ARG_STRING, &options->max_bytes, "Last size (as -b)",
	         "SIZE"},
		{"stepfactor", 'f', 0, G_OPTION_ARG_INT, &options->factor,
	         "Ratio of one size to the next (2)", "N"},
		{"iters", 'n', 0, G_OPTION_ARG_INT, &options->iterations,
	         "Iterations of each size (1)", "N"},
		{"ranks", 0, 0, G_OPTION_ARG_INT, &options->ranks, "Ranks (8)", "N"},
		{"ports", 0, 0, G_OPTION_ARG_INT, &options->ports,
	         "Ports; rank r is on port r mod N (one per rank)", "N"},
		{"speed", 0, 0, G_OPTION_ARG_INT, &options->speed_gbps, "Line rate (400)", "GBPS"},
		{"mtu", 0, 0, G_OPTION_ARG_INT, &options->mtu,
	         "IB MTU (4096, or the most that the devices carry)", "BYTES"},
		{"message-size", 0, 0, G_OPTION_ARG_STRING, &options->message_size,
	         "Largest RDMA message (128K)", "SIZE"},
		{"qps", 0, 0, G_OPTION_ARG_INT, &options->qps, "QPs per pair of ranks (1)", "N"},
		{"verb", 0, 0, G_OPTION_ARG_STRING, &options->verb, "write or send (write)",
	         "VERB"},
		{"timeout", 0, 0, G_OPTION_ARG_STRING, &options->timeout,
	         "Retransmission time-out, in whole milliseconds (67ms)", "TIME"},
		{"retries", 0, 0, G_OPTION_ARG_INT, &options->retries,
	         "Retries before a QP fails (7)", "N"},
		{"ipv6", 0, 0, G_OPTION_ARG_NONE, &options->ipv6, "Use IPv6", NULL},
		{"vlan", 0, 0, G_OPTION_ARG_INT, &options->vlan, "Tag frames with this VLAN", "ID"},
		{"no-pfc", 0, 0, G_OPTION_ARG_NONE, &options->no_pfc,
	         "Turn priority flow control off", NULL},
		{"routed", 0, 0, G_OPTION_ARG_NONE, &options->routed,
	         "Give each NIC its own subnet and gateway", NULL},
		{0},
	};

	return g_memdup2(entries, sizeof(entries));
}

static bool read_algorithm(const char *name, const char **otg_name, GError **error)
{
	static const struct {
		const char *name;
		enum algorithm_id id;
	} nccl_names[] = {
		{"all_reduce", ALL_REDUCE_UNIDIRECTIONAL_RING},
		{"alltoall", ALL_TO_ALL_PARALLEL},
		{"all_gather", ALL_GATHER_RING},
		{"reduce_scatter", REDUCE_SCATTER_RING},
		{"broadcast", BROADCAST_PARALLEL},
		{"gather", GATHER_PARALLEL},
	};
	const ProtobufCEnumDescriptor *system = &otg__algorithm_type__system__enum__descriptor;
	const char *known[G_N_ELEMENTS(nccl_names) + ALGORITHM_COUNT] = {0};
	size_t count = 0;

	*otg_name = name;
	if (protobuf_c_enum_descriptor_get_value_by_name(system, name))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(nccl_names); i++) {
		*otg_name = algorithm_get(nccl_names[i].id)->name;
		if (strcmp(name, nccl_names[i].name) == 0)
			return true;
		known[count++] = nccl_names[i].name;
	}
	for (enum algorithm_id id = 0; id < POINT_TO_POINT; id++)
		known[count++] = algorithm_get(id)->name;
	return json_unknown("bench", "algorithm", name, known, error);
}

static bool read_sizes(const struct bench_options *options, struct values *values, GError **error)
{
	const char *first = options->min_bytes ? options->min_bytes : "128M";
	const char *last = options->max_bytes ? options->max_bytes : first;

	return flag_size("-b", first, OTG_MAX_DATA_BYTES, &values->min_bytes, error) &&
	       flag_size("-e", last, OTG_MAX_DATA_BYTES, &values->max_bytes, error) &&
	       flag_size("--message-size", options->message_size ? options->message_size : "128K",
	                 MESSAGE_MAX_BYTES, &values->message_bytes, error) &&
	       (values->min_bytes <= values->max_bytes ||
	        input_error(error, "-e: %s is less than the first size, %s (-b)", last, first));
}

static bool read_timeout(const char *text, uint32_t *milliseconds, GError **error)
{
	time_ps timeout;

	if (!flag_duration("--timeout", text, &timeout, error))
		return false;
	*milliseconds = (uint32_t)(timeout / PS_PER_MS);
	return (timeout % PS_PER_MS == 0 && timeout <= MAX_TIMEOUT_MS * PS_PER_MS) ||
	       input_error(error, "--timeout: OTG takes whole milliseconds from 1 to %d, not %s",
	                   MAX_TIMEOUT_MS, text);
}

static bool read_values(const struct bench_options *options, uint32_t max_frame,
                        struct values *values, GError **error)
{
	static const char *const verbs[] = {"write", "send", NULL};
	uint32_t link_bytes = ETHERNET_BYTES + (options->vlan >= 0 ? VLAN_BYTES : 0);

	values->verb = options->verb ? options->verb : verbs[0];
	values->ports = (uint32_t)(options->ports ? options->ports : options->ranks);
	values->ib_mtu = options->mtu ? (uint32_t)options->mtu
	                              : ib_mtu_within(max_frame - link_bytes, !options->ipv6);
	if (!flag_in_range("--ranks", options->ranks, 1, OTG_MAX_RANKS, error) ||
	    !flag_in_range("--ports", options->ports ? options->ports : 1, 1, options->ranks,
	                   error) ||
	    !flag_in_range("-f", options->factor, 2, INT_MAX, error) ||
	    !flag_in_range("-n", options->iterations, 1, INT_MAX, error) ||
	    !flag_in_range("--mtu", (int)values->ib_mtu, IB_MTU_MIN, IB_MTU_MAX, error) ||
	    !flag_in_range("--qps", options->qps, 1, OTG_MAX_QPS_PER_PAIR, error) ||
	    !flag_in_range("--retries", options->retries, 0, 254, error) ||
	    (options->vlan != -1 && !flag_in_range("--vlan", options->vlan, 0, 4095, error)) ||
	    !read_sizes(options, values, error) ||
	    !read_timeout(options->timeout ? options->timeout : "67ms", &values->timeout_ms, error))
		return false;
	if (!g_strv_contains(verbs, values->verb))
		return json_unknown("--verb", "verb", values->verb, verbs, error);
	values->speed = flag_speed(options->speed_gbps, error);
	return values->speed;
}

static void add_ports(json_t *config, const struct bench_options *options,
                      const struct values *values)
{
	json_t *layer1 = json_pack("{s:s, s:s}", "name", "layer1", "speed", values->speed);
	g_autoptr(json_t) per_port = json_array();

	for (uint32_t p = 1; p <= values->ports; p++) {
		g_autoptr(json_t) name = json_sprintf("port%u", p);

		json_array_append_new(
			list_in(config, "ports"),
			json_pack("{s:O, s:o}", "name", name, "location", json_sprintf("%u", p)));
		json_array_append(list_in(layer1, "port_names"), name);
		json_array_append_new(
			per_port,
			json_pack("{s:O, s:[{s:s, s:{s:{s:s, s:{s:i, s:i}}}}]}", "port_name", name,
		                  "protocols", "choice", "rocev2", "rocev2", "connection_type",
		                  "choice", "reliable_connection", "reliable_connection",
		                  "retransmission_timeout_value", (int)values->timeout_ms,
		                  "retransmission_retry_count", options->retries));
	}
	if (!options->no_pfc)
		json_object_set_new(
			layer1, "flow_control",
			json_pack("{s:s, s:{}}", "choice", "ieee_802_1qbb", "ieee_802_1qbb"));
	json_array_append_new(list_in(config, "layer1"), layer1);
	json_object_set_new(config, "options", json_pack("{s:O}", "per_port_options", per_port));
}

static void add_rank(json_t *config, json_t *bindings, uint32_t rank,
                     const struct bench_options *options, const struct values *values)
{
	const struct addressing addressing = {
		.ipv6 = options->ipv6,
		.routed = options->routed,
		.vlan = options->vlan,
		.ethernet_mtu =
			MAX(STANDARD_ETHERNET_MTU, values->ib_mtu + roce_overhead(!options->ipv6)),
	};
	g_autofree char *name = g_strdup_printf("rank%u", rank);
	g_autofree char *port = g_strdup_printf("port%u", rank % values->ports + 1);
	json_t *device = build_device(name, port, rank, &addressing);

	json_object_set_new(device, "rocev2",
	                    json_pack("{s:[{s:s+, s:i}]}",
	                              options->ipv6 ? "ipv6_interfaces" : "ipv4_interfaces",
	                              options->ipv6 ? "ipv6_name" : "ipv4_name", name, "-ip",
	                              "ib_mtu", (int)values->ib_mtu));
	json_array_append_new(list_in(config, "devices"), device);
	json_array_append_new(list_in(bindings, "rank_bindings"),
	                      json_pack("{s:i, s:o, s:[o]}", "rank_id", (int)rank,
	                                "infrastructure_ref", build_ref(HOST, rank, "xpu", 0),
	                                "nic_refs", build_ref(HOST, rank, "nic", 0)));
	json_array_append_new(list_in(bindings, "nic_bindings"),
	                      json_pack("{s:o, s:s+}", "infrastructure_ref",
	                                build_ref(HOST, rank, "nic", 0), "ethernet_name", name,
	                                "-eth"));
}

static json_t *build_collective(const struct bench_options *options, const struct values *values)
{
	json_t *algorithm = json_pack("{s:{s:s, s:s}}", "algorithm_type", "choice", "system",
	                              "system", values->algorithm);
	json_t *sizes =
		json_pack("{s:s, s:{s:o, s:i, s:o}}", "choice", "multiplier", "multiplier", "start",
	                  json_sprintf("%" PRIu64, values->min_bytes), "multiplier",
	                  options->factor, "end", json_sprintf("%" PRIu64, values->max_bytes));
	json_t *transport = json_pack("{s:s, s:{s:I, s:i, s:s}}", "choice", "rocev2", "rocev2",
	                              "rdma_message_size", (json_int_t)values->message_bytes,
	                              "qps_per_rankpair", options->qps, "verb", values->verb);

	return json_pack("{s:o, s:o, s:o, s:o, s:i}", "collective_algorithm", algorithm,
	                 "datasizes", sizes, "transport", transport, "iterations",
	                 json_sprintf("%d", options->iterations), "iteration_append_delay", 0);
}

json_t *bench_config(const char *algorithm, const struct bench_options *options, uint32_t max_frame,
                     GError **error)
{
	struct values values = {0};

	if (!read_algorithm(algorithm, &values.algorithm, error) ||
	    !read_values(options, max_frame, &values, error))
		return NULL;

	json_t *config = json_object(), *bindings = json_object();

	add_ports(config, options, &values);
	for (int rank = 0; rank < options->ranks; rank++)
		add_rank(config, bindings, (uint32_t)rank, options, &values);
	json_object_set_new(config, "collective_communications",
	                    json_pack("{s:{s:s, s:o}, s:{s:s, s:o}}", "workload", "choice",
	                              "single_collective", "single_collective",
	                              build_collective(options, &values), "bindings", "choice",
	                              "basic_binding", "basic_binding", bindings));
	return config;
}
