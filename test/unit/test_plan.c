/* SPDX-License-Identifier: BSD-3-Clause */

/* The values in plans. test/system/test_config.py has what is refused. */

#include "coll/algorithm.h"
#include "configs.h"
#include "otg/codec/codec.h"
#include "otg/plan/plan.h"
#include "otg/server/generate.h"
#include "tools/bench.h"

typedef struct plan Plan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Ranks 0 to 3 on port1 to port4, with the addresses rankN-ip, 198.18.0.2 to 198.18.0.5. */
static json_t *four_ranks(void)
{
	struct bench_options options = bench_options_default("all_reduce");

	options.ranks = 4;
	return bench_config(&options, &(struct testbed){0}, 9018, NULL);
}

static json_t *four_devices(void)
{
	json_t *config = four_ranks();

	json_object_del(config, "collective_communications");
	return config;
}

/* The value at a path such as "devices/0/ethernets". */
static json_t *at(json_t *json, const char *path)
{
	g_auto(GStrv) steps = g_strsplit(path, "/", -1);

	for (char **step = steps; *step; step++)
		json = json_is_array(json) ? json_array_get(json, strtoul(*step, NULL, 10))
		                           : json_object_get(json, *step);
	assert_non_null(json);
	return json;
}

static void update(json_t *config, const char *path, json_t *members)
{
	assert_int_equal(json_object_update_new(at(config, path), members), 0);
}

/* Takes the config and the testbed, which may be NULL. */
static struct plan *plan_on(json_t *config, json_t *document, const char *cc)
{
	g_autoptr(GError) error = NULL;
	struct testbed *testbed = testbed_from_json(document, &error);
	struct plan *plan = testbed ? otg_plan(config, testbed, cc, &error) : NULL;

	if (!plan)
		fail_msg("%s", error->message);
	testbed_free(testbed);
	json_decref(document);
	json_decref(config);
	return plan;
}

static struct plan *plan_of(json_t *config)
{
	return plan_on(config, NULL, NULL);
}

static void an_empty_config_is_an_empty_plan(void **state G_GNUC_UNUSED)
{
	g_autoptr(Plan) plan = plan_of(parse("{}"));

	assert_int_equal(plan->port_count + plan->workload.operation_count + plan->warnings->len,
	                 0);
}

static void a_port_has_the_defaults_of_the_model(void **state G_GNUC_UNUSED)
{
	g_autoptr(Plan) plan = plan_of(parse("{'ports': [{'name': 'p'}]}"));
	const struct nic_port_settings *port = &plan->ports[0].settings;

	assert_string_equal(plan->ports[0].location, "p");
	assert_true(port->line_rate_bps == 400e9);
	assert_int_equal(port->flow_control, FLOW_CONTROL_OFF);
	assert_int_equal(port->roce.ack_class, 48 << 2 | ECN_ECT1);
	assert_int_equal(port->roce.cnp_class, 48 << 2 | ECN_ECT1);
	assert_int_equal(port->roce.retransmit_timeout, 67 * PS_PER_MS);
	assert_int_equal(port->roce.retry_limit, 7);
	assert_int_equal(port->roce.ack_request_interval, 32);
	assert_int_equal(port->roce.cc.cnp_interval, 4 * PS_PER_US);
}

static void port_settings_are_converted(void **state G_GNUC_UNUSED)
{
	json_t *config = four_ranks();

	update(config, "layer1/0",
	       parse("{'speed': 'speed_100_fd_mbps', 'flow_control': {'ieee_802_1qbb':"
	             "{'pfc_class_0': 1, 'pfc_class_1': 2, 'pfc_class_2': 0}}}"));
	update(config, "options/per_port_options/1/protocols/0/rocev2",
	       parse("{'cnp': {'ip_dscp': {'value': 5}, 'ecn_value': 'ect_0', 'cnp_delay_timer': "
	             "9},"
	             " 'connection_type': {'reliable_connection': "
	             "{'enable_retransmission_timeout': false,"
	             " 'nak': {'ecn_value': 'non_ect'}}}, 'enable_rx_reordering': true}"));

	g_autoptr(Plan) plan =
		plan_on(config,
	                parse("{'format': 1, 'nic': {'dscp_to_priority': {'26': 5},"
	                      " 'slow_receivers': [{'location': '2', 'drain_gbps': 0.05}]}}"),
	                NULL);
	const struct nic_port_settings *port = &plan->ports[1].settings;

	assert_true(port->line_rate_bps == 100e6);
	assert_memory_equal(port->class_of_priority, ((uint8_t[]){2, 0, 1, 3, 4, 5, 6, 7}), 8);
	assert_memory_equal(port->dscp_to_priority + 23, ((uint8_t[]){2, 3, 3, 5, 3}), 5);
	assert_true(port->slow_receiver.drain_bps == 50e6);
	assert_int_equal(port->roce.cnp_class, 5 << 2 | ECN_ECT0);
	assert_int_equal(port->roce.nak_class, 48 << 2);
	assert_int_equal(port->roce.cc.cnp_interval, 9 * PS_PER_US);
	assert_int_equal(port->roce.retransmit_timeout, TIME_NEVER);
	assert_true(port->roce.rx_reordering);
	assert_false(plan->ports[0].settings.roce.rx_reordering);
	assert_true(plan->ports[0].settings.slow_receiver.drain_bps == 0);
}

static void the_flag_wins_over_the_config_and_that_over_the_testbed(void **state G_GNUC_UNUSED)
{
	json_t *config = four_ranks();

	update(config, "options/per_port_options/0/protocols/0/rocev2",
	       parse("{'dcqcn_settings': {'alpha_g': '1000'}}"));

	g_autoptr(Plan) flagged = plan_on(json_incref(config), NULL, "none");
	g_autoptr(Plan) plan = plan_on(config, parse("{'format': 1, 'nic': {'cc': 'none'}}"), NULL);

	assert_string_equal(flagged->ports[0].settings.roce.cc.algorithm->name, "none");
	assert_string_equal(plan->ports[0].settings.roce.cc.algorithm->name, "dcqcn");
	assert_string_equal(plan->ports[1].settings.roce.cc.algorithm->name, "none");
}

/* IPv4, UDP, BTH, RETH, immediate data and ICRC take 64 bytes. */
static void dcqcn_settings_can_turn_it_off(void **state G_GNUC_UNUSED)
{
	json_t *config = four_ranks();

	update(config, "options/per_port_options/0/protocols/0/rocev2",
	       parse("{'dcqcn_settings': {'enable_dcqcn': false, 'alpha_g': '1000'}}"));

	g_autoptr(Plan) plan = plan_of(config);

	assert_false(plan->ports[0].settings.roce.cc.sends_cnps);
	assert_true(plan->ports[1].settings.roce.cc.sends_cnps);
}

static void the_ib_mtu_is_the_largest_that_fits(void **state G_GNUC_UNUSED)
{
	static const int ethernet[] = {1500, 4159, 4160, 9000},
			 expected[] = {1024, 2048, 4096, 4096};
	json_t *config = four_ranks();

	for (size_t i = 0; i < 4; i++) {
		json_t *device = json_array_get(at(config, "devices"), i);

		json_object_del(device, "rocev2");
		update(device, "ethernets/0", parse("{'mtu': %d}", ethernet[i]));
	}

	g_autoptr(Plan) plan = plan_of(config);

	for (size_t i = 0; i < 4; i++)
		assert_int_equal(plan->nics[i].ib_mtu, expected[i]);
}

static void the_roce_interface_picks_the_ip_version(void **state G_GNUC_UNUSED)
{
	json_t *config = four_ranks();

	for (int i = 0; i < 4; i++) {
		json_t *device = json_array_get(at(config, "devices"), (size_t)i);

		update(device, "ethernets/0",
		       parse("{'ipv6_addresses': [{'name': 'v6-%d', 'address': '2001:2::%d', "
		             "'gateway': '2001:2::9'}]}",
		             i, i + 1));
		json_object_set_new(
			device, "rocev2",
			parse("{'ipv6_interfaces': [{'ipv6_name': 'v6-%d', 'peers': [{'name': 'p',"
		              " 'destination_ip_address': '2001:2::99', 'qps': [{'qp_name': 'q%d', "
		              "'connection_type':"
		              " {'reliable_connection': {'dscp': 10, 'udp_source_port': 7}}}]}]}]}",
		              i, i));
	}

	g_autoptr(Plan) plan = plan_of(config);
	const struct plan_nic *nic = &plan->nics[plan->workload.ranks[1].nics[0]];

	assert_string_equal(nic->name, "v6-1");
	assert_int_equal(nic->settings.prefix, 64);
	assert_true(mac_equal(&nic->settings.mac, &nic[-1].settings.mac));
	assert_false(mac_equal(&nic->settings.mac, &nic[1].settings.mac));
	assert_int_equal(nic->data_class, 10 << 2 | ECN_ECT1);
	assert_int_equal(nic->udp_source_port, 7);
	assert_int_equal(plan->qp_count, 0);
}

static void a_single_collective_is_one_operation(void **state G_GNUC_UNUSED)
{
	json_t *config = four_ranks();

	update(config, "collective_communications/workload/single_collective",
	       parse("{'collective_algorithm': {'algorithm_type': {'system': 'gather_parallel_pp'},"
	             " 'flow_control_config': {'enable_flow_control': true, 'compute_delay': "
	             "{'manual': {'compute_delay': 3}}}},"
	             " 'datasizes': {'multiplier': {'start': 5, 'multiplier': 3, 'end': 134}}, "
	             "'iteration_append_delay': 2}"));
	update(config, "collective_communications/bindings/basic_binding/rank_bindings/0",
	       parse("{'rank_id': 9}"));

	g_autoptr(Plan) plan = plan_of(config);
	const struct operation *operation = plan->workload.operations;

	assert_int_equal(operation->algorithm, GATHER_PARALLEL);
	assert_int_equal(plan->warnings->len, 1);
	assert_int_equal(operation->size_count, 3);
	assert_memory_equal(operation->sizes, ((uint64_t[]){5, 15, 45}), 3 * sizeof(uint64_t));
	assert_int_equal(operation->gap, 2 * PS_PER_MS);
	assert_int_equal(plan->workload.communicators->credits.window, 4);
	assert_int_equal(plan->workload.communicators->credits.compute_delay, 3 * PS_PER_US);
	assert_int_equal(plan->workload.ranks[3].id, 9);
	assert_int_equal(plan->workload.ranks[3].nics[0], 0);
}

static void every_algorithm_of_the_model_is_found_by_name(void **state G_GNUC_UNUSED)
{
	const ProtobufCEnumDescriptor *model = &otg__algorithm_type__system__enum__descriptor;

	for (unsigned i = 0; i < model->n_values; i++) {
		const char *name = model->values[i].name;
		bool mscclpp = g_str_has_suffix(name, "_pp");
		g_autofree char *plain = g_strndup(name, strlen(name) - (mscclpp ? 3 : 0));
		json_t *config = four_ranks();

		update(config,
		       "collective_communications/workload/single_collective/collective_algorithm",
		       json_pack("{s{ss}}", "algorithm_type", "system", name));

		g_autoptr(Plan) plan = plan_of(config);

		assert_string_equal(algorithm_get(plan->workload.operations->algorithm)->name,
		                    plain);
		assert_int_equal(plan->warnings->len, mscclpp);
	}
}

static void a_mix_keeps_the_order_of_its_groups(void **state G_GNUC_UNUSED)
{
	json_t *config = four_ranks();

	json_object_set_new(
		at(config, "collective_communications"), "workload",
		parse("{'mix_of_collectives': {'workload_sets': [{'name': 't', 'process_groups': "
	              "[{'name': 'g', 'ranks':"
	              " {'ranges': [{'start': 1, 'step': 2, 'end': 3, 'length': 2}, {'start': 0, "
	              "'end_exclusive': 1}]}}],"
	              " 'workloads': [{'transport': {'rocev2': {'verb': 'send'}}, 'operations': ["
	              "{'collective': {'process_group': 'g', 'collective_algorithm': {}, "
	              "'repeat_count': {'fill_time': 0.5}}},"
	              "{'point_to_point': {'transport': {}, 'flows': {'endpoints': [{'sender': 3, "
	              "'receiver': 1},"
	              " {'sender': 1, 'receiver': 2}]}}}]}], 'background_traffic': "
	              "{'line_rate_percentage': {}}}]}}"));

	g_autoptr(Plan) plan = plan_of(config);
	const struct operation *operations = plan->workload.operations;

	assert_memory_equal(plan->workload.communicators[0].members, ((uint32_t[]){1, 3, 0}),
	                    3 * sizeof(uint32_t));
	assert_int_equal(operations[0].fill_time, PS_PER_S / 2);
	assert_int_equal(plan->workload.communicators[0].transport.verb, VERB_SEND);
	assert_int_equal(plan->workload.communicators[1].transport.verb, VERB_WRITE);
	assert_memory_equal(plan->workload.communicators[1].members, ((uint32_t[]){3, 1, 2}),
	                    3 * sizeof(uint32_t));
	assert_memory_equal(operations[1].pairs, ((uint32_t[]){0, 1, 1, 2}), 4 * sizeof(uint32_t));
	assert_int_equal(plan->workload.tenants[0].background_flow_count, 4);
	assert_float_equal(plan->raw_flows[3].load.frames_per_second,
	                   0.05 * 400e9 / 8 / (4096 + 66), 1);
	assert_int_equal(plan->raw_flows[3].rx_ports[0], 0);
}

static void add_qp(json_t *config, size_t device, const char *name, const char *peer,
                   const char *parameters)
{
	json_t *interface =
		at(json_array_get(at(config, "devices"), device), "rocev2/ipv4_interfaces/0");

	if (!json_object_get(interface, "peers"))
		json_object_set_new(interface, "peers", json_array());
	json_array_append_new(
		at(interface, "peers"),
		parse("{'name': 'peer', 'destination_ip_address': '%s', 'qps': [{'qp_name': '%s',"
	              " 'connection_type': {'reliable_connection': {%s}}}]}",
	              peer, name, parameters));
}

static void add_roce_flows(json_t *config, int percent, const char *flows)
{
	json_object_set_new(config, "stateful_flows",
	                    parse("{'rocev2': [{'tx_ports': [{'transmit_type': {'target_line_rate':"
	                          " {'value': %d, 'flows': [%s]}}}]}]}",
	                          percent, flows));
}

static void qps_pair_by_name_and_then_in_order(void **state G_GNUC_UNUSED)
{
	json_t *config = four_devices();

	add_qp(config, 0, "a0", "198.18.0.3", "'source_qp_number': 10, 'remote_key': 'beef'");
	add_qp(config, 0, "a1", "198.18.0.3", "'source_qp_number': 10");
	add_qp(config, 1, "b0", "198.18.0.2", "'source_qp_number': 20");
	add_qp(config, 1, "b1", "198.18.0.2", "'source_qp_number': 21, 'initial_psn': '77'");
	add_roce_flows(config, 50,
	               "{'name': 'f', 'tx_endpoint': 'a0', 'rx_endpoint': 'b1', 'message_size': 3, "
	               "'message_size_unit': 'kb',"
	               " 'rocev2_verb': {'send_with_immediate': {'immediate_data': 'bb'}}}, "
	               "{'name': 'g', 'tx_endpoint': 'a1'}");

	g_autoptr(Plan) plan = plan_of(config);
	const struct plan_qp *qps = plan->qps;

	assert_int_equal(plan->qp_count, 4);
	assert_int_equal(qps[0].remote, 3);
	assert_int_equal(qps[1].remote, 2);
	assert_int_equal(qps[0].settings.remote.number, 21);
	assert_int_equal(qps[0].settings.remote.first_psn, 77);
	assert_int_equal(qps[3].settings.local.key, 0xbeef);
	assert_int_not_equal(qps[1].settings.local.number, 10);
	assert_int_equal(qps[2].settings.remote.number, qps[1].settings.local.number);
	assert_int_equal(plan->roce_flows[0].verb, VERB_SEND_IMMEDIATE);
	assert_int_equal(plan->roce_flows[0].immediate, 0xbb);
	assert_int_equal(plan->roce_flows[0].message_bytes, 3072);
	assert_int_equal(plan->roce_flows[1].message_bytes, 1 << 20);
	assert_true(plan->roce_flows[1].rate_limit_bps == 100e9);
}

static void a_port_that_only_receives_gets_responders(void **state G_GNUC_UNUSED)
{
	json_t *config = four_devices();

	add_qp(config, 0, "q0", "198.18.0.5", "'source_qp_number': 33");
	add_qp(config, 1, "q1", "198.18.0.5", "'source_qp_number': 33");
	add_qp(config, 3, "q3", "0.0.0.0", "'source_qp_number': 33");
	add_roce_flows(config, 100,
	               "{'name': 'q0', 'tx_endpoint': 'q0'}, {'name': 'q1', 'tx_endpoint': 'q1'},"
	               " {'name': 'q3', 'tx_endpoint': 'q3'}");

	g_autoptr(Plan) plan = plan_of(config);
	const struct plan_qp *first = &plan->qps[plan->qps[0].remote],
			     *second = &plan->qps[plan->qps[1].remote];

	assert_int_equal(plan->roce_flow_count, 2);
	assert_int_equal(plan->qp_count, 4);
	assert_true(first->nic == 3 && second->nic == 3);
	assert_int_not_equal(first->settings.local.number, second->settings.local.number);
	assert_int_equal(second->settings.remote.number, 33);
	assert_true(plan->roce_flows[0].rate_limit_bps == 0);
}

static void a_foreign_peer_is_checked_in_full(void **state G_GNUC_UNUSED)
{
	json_t *config = four_devices();

	add_qp(config, 0, "q", "198.18.9.9", "'source_qp_number': 17");

	g_autoptr(Plan) managed = plan_on(
		json_incref(config),
		parse("{'format': 1, 'nic': {'cm_port': 7471, 'icrc_check': 'header'}}"), NULL);
	g_autoptr(Plan) plan = plan_of(config);

	assert_int_equal(plan->qps[0].remote, NO_INDEX);
	assert_int_equal(plan->qps[0].settings.remote.number, 17);
	assert_true(plan->ports[0].settings.roce.full_icrc_check);
	assert_false(plan->ports[1].settings.roce.full_icrc_check);
	assert_true(managed->qps[0].use_cm && managed->qps[0].cm_listens);
	assert_false(managed->ports[0].settings.roce.full_icrc_check);
}

static void assert_hex(const uint8_t *bytes, const char *hex)
{
	for (; *hex; hex += hex[2] == ' ' ? 3 : 2)
		assert_int_equal(*bytes++,
		                 g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
}

static void a_flow_between_devices_takes_their_addresses(void **state G_GNUC_UNUSED)
{
	json_t *config = four_devices();

	update(config, "devices/0/ethernets/0",
	       parse("{'mac': '00:11:22:33:44:55', 'vlans': [{'name': 'v', 'id': 5, 'priority': "
	             "3}]}"));
	json_object_set_new(config, "flows",
	                    parse("[{'name': 'f', 'tx_rx': {'device': {'tx_names': ['rank0-eth'], "
	                          "'rx_names': ['rank2-ip']}},"
	                          " 'packet': [{'ethernet': {'ether_type': {'value': 2048}, "
	                          "'pfc_queue': {'value': 4}}}, {'ipv4': "
	                          "{'priority': {'dscp':"
	                          " {'phb': {'values': [26, 3]}, 'ecn': {'value': 2}}}}}, {'udp': "
	                          "{'src_port': {'decrement':"
	                          " {'start': 4096, 'step': 2, 'count': 8}}}}], 'size': {'fixed': "
	                          "980}, 'rate': {'percentage': 0.1},"
	                          " 'duration': {'fixed_seconds': {'seconds': 0.1, 'delay': "
	                          "{'bytes': 50}}}}]"));

	g_autoptr(Plan) plan = plan_of(config);
	const struct raw_flow_settings *flow = plan->raw_flows;

	assert_hex(flow->header + 6, "001122334455 8100 6005 0800 45 6a");
	assert_hex(flow->header + 24, "0000 40 11");
	assert_hex(flow->header + 30, "c6120002 c6120004 1000 0000");
	assert_int_equal(flow->header_bytes, 46);
	assert_true(flow->nic == 0 && flow->rx_ports[0] == 2 && flow->pfc_queue->start == 4);
	assert_int_equal(flow->field_count, 2);
	assert_true(flow->fields[0].bit_offset == 19 * 8 && flow->fields[0].values[1] == 3);
	assert_true(flow->fields[1].bit_offset == 38 * 8 && flow->fields[1].step == 0xfffe);
	assert_float_equal(flow->load.frames_per_second, 0.001 * 400e9 / 8000, 0.01);
	assert_int_equal(flow->duration, 100 * PS_PER_MS);
	assert_int_equal(flow->delay, 50 * 20);
}

static void flows_between_ports_are_sent_as_written(void **state G_GNUC_UNUSED)
{
	json_t *config = four_devices();

	json_object_set_new(
		config, "flows",
		parse("[{'name': 'pause', 'tx_rx': {'port': {'tx_name': 'port2', 'rx_name': "
	              "'port1'}}, 'packet':"
	              " [{'pfcpause': {'class_enable_vector': {'value': 10}, 'pause_class_1': "
	              "{'value': 65535}}}]},"
	              " {'name': 'six', 'tx_rx': {'port': {'tx_name': 'port1'}}, 'size': {'fixed': "
	              "128}, 'packet':"
	              " [{'ethernet': {'dst': {'value': '02:00:00:00:00:09'}}}, {'ipv6': "
	              "{'traffic_class': {'value': 171},"
	              " 'flow_label': {'value': 843263}, 'dst': {'value': '2001:2::7'}}}]}]"));

	g_autoptr(Plan) plan = plan_of(config);

	assert_hex(plan->raw_flows[0].header,
	           "0180c2000001 000000000000 8808 0101 000a 0000 ffff 0000");
	assert_hex(plan->raw_flows[1].header, "020000000009 000000000000 86dd 6abcddff");
	assert_hex(plan->raw_flows[1].header + 38, "20010002 00000000 00000000 00000007");
	assert_true(plan->raw_flows[0].nic == NO_INDEX && plan->raw_flows[1].nic == NO_INDEX);
	assert_true(plan->raw_flows[0].load.frames_per_second == 1000);
	assert_int_equal(plan->raw_flows[0].duration, TIME_NEVER);
}

static void given_macs_change_places_on_the_way_back(void **state G_GNUC_UNUSED)
{
	json_t *config = four_devices();

	update(config, "devices/0/ethernets/0", parse("{'mac': '00:11:22:33:44:55'}"));
	json_object_set_new(config, "flows",
	                    parse("[{'name': 'f', 'tx_rx': {'device': {'tx_names': ['rank0-ip'],"
	                          " 'rx_names': ['rank1-ip'], 'bidirectional': true}}, 'packet':"
	                          " [{'ethernet': {'dst': {'value': '02:00:00:00:00:09'}}}]}]"));

	g_autoptr(Plan) plan = plan_of(config);

	assert_hex(plan->raw_flows[0].header, "020000000009 001122334455");
	assert_hex(plan->raw_flows[1].header, "001122334455 020000000009");
	assert_hex(plan->raw_flows[1].header + 26, "c6120003 c6120002");
	assert_true(plan->raw_flows[1].tx_port == 1 && plan->raw_flows[1].nic == NO_INDEX);
}

static void a_generated_config_binds_every_xpu(void **state G_GNUC_UNUSED)
{
	g_autoptr(json_t) stored = parse("{'ports': [{'name': 'kept', 'location': '1'}]}");
	g_autoptr(json_t) request = parse("{'collective_communications': {'platform_regions': "
	                                  "[{'platform_name': 'lab'}], 'infrastructure':"
	                                  " {'config': {'hosts': {'uniform': {'count': 3, 'host': "
	                                  "{'generic': {'xpu_count': 2}}}}}}}}");
	Otg__Config *config = otg_from_json(&otg__config__descriptor, stored, NULL);
	Otg__ConfigGenerateRequest *message =
		otg_from_json(&otg__config_generate_request__descriptor, request, NULL);

	assert_true(generate_config(config, message, NULL));
	otg_free(message);

	g_autoptr(Plan) plan = plan_of(otg_into_json(config));

	assert_int_equal(plan->port_count, 7);
	assert_int_equal(plan->workload.rank_count, 6);
	assert_int_equal(plan->workload.host_count, 3);
	assert_true(plan->workload.ranks[5].host == 2 && plan->workload.ranks[5].xpu == 1);
	assert_true(plan->workload.interconnect_bps == 1600e9);
	assert_int_equal(plan->warnings->len, 0);
	assert_string_equal(plan->ports[0].name, "kept");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_config_is_an_empty_plan),
		cmocka_unit_test(a_port_has_the_defaults_of_the_model),
		cmocka_unit_test(port_settings_are_converted),
		cmocka_unit_test(the_flag_wins_over_the_config_and_that_over_the_testbed),
		cmocka_unit_test(dcqcn_settings_can_turn_it_off),
		cmocka_unit_test(the_ib_mtu_is_the_largest_that_fits),
		cmocka_unit_test(the_roce_interface_picks_the_ip_version),
		cmocka_unit_test(a_single_collective_is_one_operation),
		cmocka_unit_test(every_algorithm_of_the_model_is_found_by_name),
		cmocka_unit_test(a_mix_keeps_the_order_of_its_groups),
		cmocka_unit_test(qps_pair_by_name_and_then_in_order),
		cmocka_unit_test(a_port_that_only_receives_gets_responders),
		cmocka_unit_test(a_foreign_peer_is_checked_in_full),
		cmocka_unit_test(a_flow_between_devices_takes_their_addresses),
		cmocka_unit_test(flows_between_ports_are_sent_as_written),
		cmocka_unit_test(given_macs_change_places_on_the_way_back),
		cmocka_unit_test(a_generated_config_binds_every_xpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
