/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/traffic.h"

#include <inttypes.h>

#include "base/random.h"
#include "otg/codec/builder.h"
#include "roce/transports.h"

#define STREAM_UDP_PORT 5001
#define FIRST_DYNAMIC_PORT 49152
#define FIRST_QP_NUMBER 2
#define LONGEST_PAUSE_QUANTA 65535
#define QUANTUM_BITS 512

static json_t *item(json_t *object, const char *list, size_t index)
{
	return json_array_get(json_object_get(object, list), index);
}

static json_t *port_name(json_t *config, uint32_t port)
{
	return json_object_get(item(config, "ports", port), "name");
}

static json_t *address_field(json_t *config, uint32_t port, const char *key)
{
	json_t *ethernet = item(item(config, "devices", port), "ethernets", 0);

	return json_object_get(item(ethernet, "ipv4_addresses", 0), key);
}

static json_t *roce_interface(json_t *config, uint32_t port)
{
	return item(json_object_get(item(config, "devices", port), "rocev2"), "ipv4_interfaces", 0);
}

static json_t *fixed(json_int_t value)
{
	return json_pack("{ss sI}", "choice", "value", "value", value);
}

/* Each repetition draws its own, so that the switch hashes it differently. */
static int udp_source_port(const struct test_run *run, size_t flow)
{
	struct random random = random_stream(run->seed, flow);

	return FIRST_DYNAMIC_PORT + (int)(random_next(&random) % (65536 - FIRST_DYNAMIC_PORT));
}

/* `connection` is stolen, and the lossless DSCP added to it. Returns the QP's name. */
static json_t *add_qp(const struct test_run *run, json_t *config, uint32_t port, uint32_t towards,
                      json_t *connection)
{
	json_t *peers = list_in(roce_interface(config, port), "peers");
	size_t number = json_array_size(peers);
	json_t *name = json_sprintf("qp %u.%zu", port, number);

	json_object_set_new(connection, "dscp", json_integer(run->tester->settings.lossless_dscp));
	json_array_append_new(peers,
	                      json_pack("{so sO s[{so s{ss so}}]}", "name",
	                                json_sprintf("peer %u.%zu", port, number),
	                                "destination_ip_address",
	                                address_field(config, towards, "address"), "qps", "qp_name",
	                                name, "connection_type", "choice", "reliable_connection",
	                                "reliable_connection", connection));
	return name;
}

static json_t *bench_on_tester(struct test_run *run, const char *algorithm, uint64_t bytes)
{
	const struct tester *tester = run->tester;
	struct bench_options options = tester->bench;

	options.algorithm = algorithm;
	options.min_bytes = bytes;

	json_t *config = bench_config(&options, tester->testbed, engine_max_frame(tester->engine),
	                              &run->error);

	for (uint32_t i = 0; config && i < tester->port_count; i++)
		json_object_set_new(item(config, "ports", i), "location",
		                    json_string(tester->locations[i]));
	return config;
}

bool traffic_frame_bytes(const struct tester *tester, uint32_t *bytes, GError **error)
{
	g_autoptr(json_t) config = bench_config(&tester->bench, tester->testbed,
	                                        engine_max_frame(tester->engine), error);

	*bytes = transport_overhead(&rc_transport, tester->bench.endpoints.vlan >= 0, true).data +
	         json_integer_value(json_object_get(roce_interface(config, 0), "ib_mtu")) +
	         FCS_BYTES;
	return config;
}

json_t *traffic_new(struct test_run *run)
{
	json_t *config = bench_on_tester(run, "all_reduce", 1 << 20);

	json_object_del(config, "collective_communications");
	return config;
}

json_t *traffic_of_collective(struct test_run *run, const char *algorithm, uint64_t bytes)
{
	json_t *config = bench_on_tester(run, algorithm, bytes);
	uint32_t count = run->tester->port_count;

	/* A collective takes its DSCP from the first QP that the NIC lists. */
	for (uint32_t i = 0; config && i < count; i++)
		add_qp(run, config, i, (i + 1) % count, json_object());
	return config;
}

json_t *traffic_of_ranks(struct test_run *run)
{
	json_t *config = traffic_of_collective(run, "all_reduce", 1 << 20);

	json_object_del(json_object_get(config, "collective_communications"), "workload");
	return config;
}

static json_t *length_of(const struct stream *stream)
{
	json_t *length = json_pack("{s{ss sf}}", "delay", "choice", "microseconds", "microseconds",
	                           stream->delay_us);
	const char *choice = "continuous";

	if (stream->frames) {
		choice = "fixed_packets";
		json_object_set_new(length, "packets", json_integer(stream->frames));
	} else if (stream->duration_us > 0) {
		choice = "fixed_seconds";
		json_object_set_new(length, "seconds", json_real(stream->duration_us / 1e6));
	}
	return json_pack("{ss so}", "choice", choice, choice, length);
}

/* Steals the objects. */
static void add_flow(json_t *config, json_t *tx_rx, json_t *packet, uint32_t frame_bytes,
                     json_t *rate, json_t *duration)
{
	json_t *flows = list_in(config, "flows");

	json_array_append_new(flows,
	                      json_pack("{so so so s{ss si} so so s{sb s{sb}}}", "name",
	                                json_sprintf("flow %zu", json_array_size(flows)), "tx_rx",
	                                tx_rx, "packet", packet, "size", "choice", "fixed", "fixed",
	                                (int)frame_bytes, "rate", rate, "duration", duration,
	                                "metrics", "enable", true, "latency", "enable", true));
}

void traffic_add_stream(const struct test_run *run, json_t *config, const struct stream *stream)
{
	size_t number = json_array_size(json_object_get(config, "flows"));
	json_t *tx_rx = json_pack("{ss s{s[O] s[O]}}", "choice", "device", "device", "tx_names",
	                          address_field(config, stream->from, "name"), "rx_names",
	                          address_field(config, stream->to, "name"));
	json_t *ipv4 = json_pack("{s{ss s{so so}}}", "priority", "choice", "dscp", "dscp", "phb",
	                         fixed(stream->dscp), "ecn",
	                         fixed(stream->ecn_capable ? ECN_ECT0 : ECN_NOT_ECT));
	json_t *udp = json_pack("{so so}", "src_port", fixed(udp_source_port(run, number)),
	                        "dst_port", fixed(STREAM_UDP_PORT));
	json_t *packet = json_pack("[{ss} {ss so} {ss so}]", "choice", "ethernet", "choice", "ipv4",
	                           "ipv4", ipv4, "choice", "udp", "udp", udp);

	if (stream->ignores_pauses)
		json_object_set_new(
			json_array_get(packet, 0), "ethernet",
			json_pack("{so}", "pfc_queue",
		                  fixed(tester_priority(run->tester,
		                                        run->tester->settings.lossy_dscp))));
	add_flow(config, tx_rx, packet, stream->frame_bytes,
	         json_pack("{ss sf}", "choice", "percentage", "percentage", stream->percent),
	         length_of(stream));
}

double traffic_pause_us(const struct tester *tester)
{
	return 1e6 * QUANTUM_BITS * LONGEST_PAUSE_QUANTA / tester->line_rate_bps;
}

void traffic_add_pause_storm(const struct test_run *run, json_t *config, uint32_t port,
                             unsigned priority, double duration_us)
{
	/* Each pause is renewed long before it runs out, even if the generator stalls. */
	double per_second = 16 * run->tester->line_rate_bps / QUANTUM_BITS / LONGEST_PAUSE_QUANTA;
	g_autofree char *timer = g_strdup_printf("pause_class_%u", priority);
	json_t *tx_rx = json_pack("{ss s{sO}}", "choice", "port", "port", "tx_name",
	                          port_name(config, port));
	json_t *packet = json_pack("[{ss s{so so}}]", "choice", "pfcpause", "pfcpause",
	                           "class_enable_vector", fixed(1 << priority), timer,
	                           fixed(LONGEST_PAUSE_QUANTA));

	add_flow(config, tx_rx, packet, MIN_FRAME_BYTES + FCS_BYTES,
	         json_pack("{ss sI}", "choice", "pps", "pps", (json_int_t)ceil(per_second)),
	         length_of(&(struct stream){.duration_us = duration_us}));
}

void traffic_add_writes(const struct test_run *run, json_t *config, uint32_t from, uint32_t to)
{
	if (!json_object_get(config, "stateful_flows"))
		json_object_set_new(config, "stateful_flows",
		                    json_pack("{ss s[]}", "choice", "rocev2", "rocev2"));

	json_t *groups = json_object_get(json_object_get(config, "stateful_flows"), "rocev2");
	size_t number = json_array_size(groups);
	json_t *ends[2];

	for (unsigned end = 0; end < 2; end++)
		ends[end] = add_qp(run, config, end ? to : from, end ? from : to,
		                   json_pack("{si si}", "source_qp_number",
		                             FIRST_QP_NUMBER + (int)number, "udp_source_port",
		                             udp_source_port(run, number)));

	json_t *flow = json_pack("{so sO sO}", "name", json_sprintf("writes %zu", number),
	                         "tx_endpoint", ends[0], "rx_endpoint", ends[1]);

	json_array_append_new(groups, json_pack("{s[{sO s{ss s{si s[o]}}}]}", "tx_ports",
	                                        "port_name", port_name(config, from),
	                                        "transmit_type", "choice", "target_line_rate",
	                                        "target_line_rate", "value", 100, "flows", flow));
}

void traffic_set_dcqcn(json_t *config, json_t *settings)
{
	json_t *ports = json_object_get(json_object_get(config, "options"), "per_port_options"),
	       *port;
	size_t index;

	json_array_foreach (ports, index, port)
		json_object_set(json_object_get(item(port, "protocols", 0), "rocev2"),
		                "dcqcn_settings", settings);
}

void traffic_add_capture(json_t *config, uint32_t port)
{
	json_array_append_new(list_in(config, "captures"),
	                      json_pack("{so s[O] ss sb si}", "name",
	                                json_sprintf("capture %u", port), "port_names",
	                                port_name(config, port), "format", "pcap", "overwrite",
	                                false, "packet_size", 64));
}
