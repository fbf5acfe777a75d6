/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/codec/rules.h"

#include <math.h>
#include <string.h>

#include "nic/raw/tag.h"
#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"
#include "otg/proto/bounds.h"
#include "otg/proto/collective.pb-c.h"
#include "otg/proto/config.pb-c.h"
#include "roce/settings.h"
#include "wire/work.h"

enum rule_kind {
	RULE_REQUIRED, /* of a list: not empty */
	RULE_RANGE,    /* of a number, or of each in a list */
	RULE_ITEMS,    /* the longest that a list may be */
	RULE_NAME,     /* required, and a sound name of at most `max` characters */
};

struct rule {
	const ProtobufCMessageDescriptor *type;
	const char *field;
	enum rule_kind kind;
	double min, max;
};

// clang-format off
#define REQUIRED(type, field) {&otg__##type##__descriptor, #field, RULE_REQUIRED, 0, 0}
#define RANGE(type, field, min, max) {&otg__##type##__descriptor, #field, RULE_RANGE, min, max}
#define ITEMS(type, field, max) {&otg__##type##__descriptor, #field, RULE_ITEMS, 0, max}
#define NAME(type, field) {&otg__##type##__descriptor, #field, RULE_NAME, 0, OTG_MAX_NAME_CHARS}
// clang-format on

#define MAX_REPEAT_DELAY_US 1e8
#define MAX_24_BITS 0xffffff

static const struct rule rules[] = {
	ITEMS(config, ports, OTG_MAX_PORTS),
	ITEMS(config, flows, RAW_MAX_FLOWS),
	NAME(port, name),
	NAME(layer1, name),
	REQUIRED(layer1, port_names),
	RANGE(layer1, mtu, 64, 14000),
	RANGE(layer1_pfc, pfc_delay, 0, 65535),
	RANGE(layer1_pfc, pfc_class_0, 0, 7),
	RANGE(layer1_pfc, pfc_class_1, 0, 7),
	RANGE(layer1_pfc, pfc_class_2, 0, 7),
	RANGE(layer1_pfc, pfc_class_3, 0, 7),
	RANGE(layer1_pfc, pfc_class_4, 0, 7),
	RANGE(layer1_pfc, pfc_class_5, 0, 7),
	RANGE(layer1_pfc, pfc_class_6, 0, 7),
	RANGE(layer1_pfc, pfc_class_7, 0, 7),
	NAME(capture, name),
	REQUIRED(capture, port_names),
	RANGE(capture, packet_size, 0, 65535),
	RANGE(capture, max_file_size, 0, OTG_MAX_CAPTURE_BYTES),
	ITEMS(capture, filters, OTG_MAX_CAPTURE_FILTERS),
	RANGE(capture_custom, offset, 0, 8 * OTG_MAX_FRAME_BYTES),
	RANGE(capture_custom, bit_length, 1, 128),
	NAME(device, name),
	NAME(device_ethernet, name),
	REQUIRED(device_ethernet, connection),
	RANGE(device_ethernet, mtu, 64, 65535),
	ITEMS(device_ethernet, vlans, 1),
	ITEMS(ethernet_connection, port_names, 1),
	NAME(device_ip, name),
	REQUIRED(device_ip, address),
	REQUIRED(device_ip, gateway),
	RANGE(device_ip, prefix, 1, 128),
	NAME(device_vlan, name),
	RANGE(device_vlan, priority, 0, 7),
	RANGE(device_vlan, id, 0, 4095),

	RANGE(rocev2_v4_interface, ib_mtu, IB_MTU_MIN, IB_MTU_MAX),
	RANGE(rocev2_v6_interface, ib_mtu, IB_MTU_MIN, IB_MTU_MAX),
	NAME(rocev2_peer, name),
	REQUIRED(rocev2_peer, destination_ip_address),
	NAME(rocev2_qp, qp_name),
	RANGE(rocev2_qp_parameters, source_qp_number, 2, MAX_24_BITS),
	RANGE(rocev2_qp_parameters, dscp, 0, 63),
	RANGE(rocev2_qp_parameters, udp_source_port, 0, 65535),
	RANGE(rocev2_qp_parameters, initial_psn, 0, MAX_24_BITS),
	RANGE(rocev2_cnp, cnp_delay_timer, 0, 255),
	RANGE(rocev2_priority_value, value, 0, 63),
	RANGE(rocev2_ack_and_nak, retransmission_timeout_value, 0, 5369),
	RANGE(rocev2_ack_and_nak, retransmission_retry_count, 0, 254),
	RANGE(rocev2_ack_and_nak, rnr_nak_retry_count, 0, 1021),
	RANGE(rocev2_ack_and_nak, ack_request_interval, 0, 128),
	RANGE(rocev2_dcqcn, alpha_g, 1, 1023),
	RANGE(rocev2_dcqcn, initial_alpha, 1, 1023),
	RANGE(rocev2_dcqcn, initial_rate_after_first_cnp, 0, 100),
	RANGE(rocev2_dcqcn, minimum_rate_limmit, 0, 100),
	RANGE(rocev2_dcqcn, maximum_rate_decrement_at_time, 0, 100),
	RANGE(rocev2_dcqcn, rate_increment_byte_counter, 1, 32767),
	RANGE(rocev2_dcqcn, rate_increment_threshold, 1, 31),
	RANGE(rocev2_dcqcn, additive_increment_rate, 0, 100),
	RANGE(rocev2_dcqcn, hyper_increment_rate, 0, 100),
	RANGE(rocev2_dcqcn, rate_decrement_coefficient, 10, 11),
	REQUIRED(rocev2_tx_ports, transmit_type),
	RANGE(rocev2_target_line_rate, value, 1, 100),
	NAME(rocev2_flow, name),
	RANGE(rocev2_flow, message_size, 1, 65535),

	NAME(flow, name),
	REQUIRED(flow, tx_rx),
	ITEMS(flow, packet, OTG_MAX_HEADERS),
	ITEMS(flow, egress_packet, OTG_MAX_HEADERS),
	REQUIRED(flow_custom, bytes),
	REQUIRED(flow_router, tx_names),
	REQUIRED(flow_router, rx_names),
	RANGE(flow_size, fixed, 1, OTG_MAX_FRAME_BYTES),
	RANGE(flow_size_increment, start, 1, OTG_MAX_FRAME_BYTES),
	RANGE(flow_size_increment, end, 64, OTG_MAX_FRAME_BYTES),
	RANGE(flow_size_increment, step, 1, OTG_MAX_FRAME_BYTES),
	RANGE(flow_size_random, min, 1, OTG_MAX_FRAME_BYTES),
	RANGE(flow_size_random, max, 1, OTG_MAX_FRAME_BYTES),
	ITEMS(flow_size_weight_pairs, custom, RAW_MAX_WEIGHTED_SIZES),
	RANGE(flow_size_weight_pairs_custom, size, 12, OTG_MAX_FRAME_BYTES),
	RANGE(flow_size_weight_pairs_custom, weight, 0, INFINITY),
	RANGE(flow_rate, pps, 1, INFINITY),
	RANGE(flow_rate, bps, 672, INFINITY),
	RANGE(flow_rate, kbps, 1, INFINITY),
	RANGE(flow_rate, mbps, 1, INFINITY),
	RANGE(flow_rate, gbps, 1, INFINITY),
	RANGE(flow_rate, percentage, 0, 100),
	RANGE(flow_fixed_packets, packets, 1, INFINITY),
	RANGE(flow_fixed_packets, gap, 12, 65535),
	RANGE(flow_fixed_seconds, seconds, 0, OTG_MAX_SECONDS),
	RANGE(flow_fixed_seconds, gap, 12, 65535),
	RANGE(flow_continuous, gap, 12, 65535),
	RANGE(flow_burst, packets, 1, INFINITY),
	RANGE(flow_burst, gap, 12, 65535),
	RANGE(flow_duration_inter_burst_gap, bytes, 0, 1e12),
	RANGE(flow_duration_inter_burst_gap, nanoseconds, 0, OTG_MAX_SECONDS * 1e9),
	RANGE(flow_duration_inter_burst_gap, microseconds, 0, OTG_MAX_SECONDS * 1e6),
	RANGE(flow_delay, bytes, 0, 1e12),
	RANGE(flow_delay, nanoseconds, 0, OTG_MAX_SECONDS * 1e9),
	RANGE(flow_delay, microseconds, 0, OTG_MAX_SECONDS * 1e6),
	RANGE(number_counter, count, 1, INFINITY),
	RANGE(address_counter, count, 1, INFINITY),
	RANGE(number_random, count, 1, INFINITY),
	RANGE(address_random, count, 1, INFINITY),
	RANGE(checksum_pattern, custom, 0, UINT16_MAX),
	NAME(pattern_metric_tag, name),
	RANGE(pattern_metric_tag, length, 1, 128),

	RANGE(single_collective, iterations, 1, UINT32_MAX),
	RANGE(single_collective, iteration_append_delay, 0, 10000),
	RANGE(datasize_sweep, start, 1, OTG_MAX_DATA_BYTES),
	RANGE(datasize_sweep, multiplier, 2, INFINITY),
	RANGE(datasize_sweep, end, 1, OTG_MAX_DATA_BYTES),
	ITEMS(datasize_list, size_bytes, OTG_MAX_SIZES),
	RANGE(datasize_list, size_bytes, 1, OTG_MAX_DATA_BYTES),
	RANGE(credit_flow_control, max_inflight_credits, 1, 8),
	RANGE(manual_compute_delay, compute_delay, 0, 5000),
	RANGE(rocev2_transport, rdma_message_size, 1, MESSAGE_MAX_BYTES),
	RANGE(rocev2_transport, qps_per_rankpair, 1, OTG_MAX_QPS_PER_PAIR),
	REQUIRED(mix_of_collectives, workload_sets),
	NAME(workload_set, name),
	REQUIRED(workload_set, workloads),
	RANGE(workload_set, repeat_count, 1, INFINITY),
	RANGE(workload_set, repeat_delay, 0, MAX_REPEAT_DELAY_US),
	REQUIRED(mix_workload, operations),
	RANGE(mix_workload, repeat_count, 1, INFINITY),
	RANGE(mix_workload, repeat_delay, 0, MAX_REPEAT_DELAY_US),
	REQUIRED(collective_operation, collective_algorithm),
	RANGE(collective_operation, data_size, 1, OTG_MAX_DATA_BYTES),
	RANGE(collective_operation, repeat_delay, 0, MAX_REPEAT_DELAY_US),
	REQUIRED(point_to_point_operation, flows),
	RANGE(point_to_point_operation, data_size, 1, OTG_MAX_DATA_BYTES),
	RANGE(point_to_point_operation, repeat_delay, 0, MAX_REPEAT_DELAY_US),
	RANGE(repeat_count, exact_count, 1, INFINITY),
	RANGE(repeat_count, fill_time, 0, OTG_MAX_SECONDS),
	NAME(process_group, name),
	REQUIRED(process_group, ranks),
	REQUIRED(rank_range, start),
	RANGE(rank_range, step, 1, INFINITY),
	RANGE(rank_range, length, 1, OTG_MAX_RANKS),
	REQUIRED(point_to_point_flow, sender),
	REQUIRED(point_to_point_flow, receiver),
	RANGE(background_load, line_rate_percent, 1, 100),
	REQUIRED(infrastructure_config, hosts),
	REQUIRED(uniform_hosts, host),
	RANGE(uniform_hosts, count, 1, 8192),
	RANGE(generic_host, xpu_count, 1, OTG_MAX_RANKS),
	ITEMS(basic_binding, rank_bindings, OTG_MAX_RANKS),
	REQUIRED(rank_binding, infrastructure_ref),
	REQUIRED(rank_binding, nic_refs),
	ITEMS(rank_binding, nic_refs, OTG_MAX_NICS_PER_RANK),
	REQUIRED(nic_binding, infrastructure_ref),
	REQUIRED(physical_binding, infrastructure_ref),
	RANGE(packet_drop, skip_count, 0, MAX_24_BITS),
	RANGE(packet_drop, drop_count, 1, MAX_24_BITS),
	RANGE(packet_reorder, skip_count, 0, MAX_24_BITS),
	RANGE(packet_reorder, reorder_count, 1, 511),
	RANGE(packet_reorder, hold_count, 1, 511),
	REQUIRED(match_conditions, collective),
	REQUIRED(collective_match_conditions, src_nic),
	REQUIRED(collective_match_conditions, dst_nic),
	RANGE(collective_match_conditions, flow_index, 0, MAX_24_BITS),
	REQUIRED(collective_generate_request, infrastructure),
};

const char *chosen_name(const void *message)
{
	const ProtobufCFieldDescriptor *choice = message_field(message, "choice");

	return otg_enum_name(choice->descriptor, *(int *)field_member(message, choice));
}

bool chosen(const void *message, const char *name)
{
	return strcmp(chosen_name(message), name) == 0;
}

/* A client may send the choice without its arm, or the arm without the choice. 0 is neither. */
static bool read_choice(const struct reading *reading, const ProtobufCMessage *message,
                        const ProtobufCFieldDescriptor *choice, int *given)
{
	const ProtobufCEnumDescriptor *arms = choice->descriptor;

	*given = field_count(message, choice) ? *(int *)field_member(message, choice) : 0;
	for (unsigned i = 0; i < arms->n_values; i++) {
		const ProtobufCFieldDescriptor *arm = message_field(message, arms->values[i].name);

		if (!arm || !field_count(message, arm))
			continue;
		if (*given && *given != arms->values[i].value)
			return refuse(reading, field_member(message, arm),
			              "is given, but the choice is \"%s\"",
			              otg_enum_name(arms, *given));
		*given = arms->values[i].value;
	}
	return true;
}

static bool check_choice(ProtobufCMessage *message, void *reading)
{
	const ProtobufCFieldDescriptor *choice = message_field(message, "choice");

	return !choice || read_choice(reading, message, choice, &(int){0});
}

bool rules_check_choices(ProtobufCMessage *root, GError **error)
{
	return message_walk(root, check_choice, &(struct reading){root, error});
}

static bool settle_choice(const struct reading *reading, ProtobufCMessage *message,
                          const ProtobufCFieldDescriptor *choice)
{
	int given;

	if (!read_choice(reading, message, choice, &given))
		return false;
	if (given)
		*(int *)field_member(message, choice) = given;

	const ProtobufCFieldDescriptor *arm = message_field(message, chosen_name(message));

	if (!field_is_message(arm))
		return true;
	if (field_is_unsupported(arm))
		return refuse(reading, field_member(message, arm), "is not supported");
	otg_inner(message, arm->name);
	return true;
}

static bool check_range(const struct reading *reading, const struct rule *rule,
                        const ProtobufCFieldDescriptor *field, const void *item)
{
	double value = otg_number(field, item);

	if (value >= rule->min && value <= rule->max)
		return true;
	if (isinf(rule->max))
		return refuse(reading, item, "must be at least %.0f, not %.15g", rule->min, value);
	return refuse(reading, item, "must be from %.0f to %.0f, not %.15g", rule->min, rule->max,
	              value);
}

static bool check_name(const struct reading *reading, const struct rule *rule, char *const *name)
{
	size_t length = strlen(*name);

	if (!length || g_ascii_isspace(**name) || g_ascii_isspace((*name)[length - 1]))
		return refuse(reading, name,
		              "must not be empty, nor start or end with white space");
	if ((double)g_utf8_strlen(*name, -1) > rule->max)
		return refuse(reading, name, "is longer than the limit of %.0f characters",
		              rule->max);
	for (size_t i = 0; i < length; i++) {
		if (g_ascii_iscntrl((*name)[i]))
			return refuse(reading, name, "must not hold control characters");
	}
	return true;
}

static bool check_rule(const struct reading *reading, const ProtobufCMessage *message,
                       const struct rule *rule)
{
	const ProtobufCFieldDescriptor *field = message_field(message, rule->field);
	const void *member = field_member(message, field);
	size_t count = field_count(message, field);

	if (!count && (rule->kind == RULE_REQUIRED || rule->kind == RULE_NAME))
		return refuse(reading, member,
		              field_is_list(field) ? "must not be empty" : "is required");
	if (rule->kind == RULE_NAME)
		return check_name(reading, rule, member);
	if (rule->kind == RULE_ITEMS && (double)count > rule->max)
		return refuse(reading, member, "has %zu items, and the limit is %.0f", count,
		              rule->max);
	for (size_t i = 0; rule->kind == RULE_RANGE && i < count; i++) {
		if (!check_range(reading, rule, field, field_item(message, field, i)))
			return false;
	}
	return true;
}

static bool check_message(ProtobufCMessage *message, void *reading)
{
	const ProtobufCFieldDescriptor *choice = message_field(message, "choice");

	if (choice && !settle_choice(reading, message, choice))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		if (rules[i].type == message->descriptor &&
		    !check_rule(reading, message, &rules[i]))
			return false;
	}
	return true;
}

bool rules_apply(ProtobufCMessage *root, GError **error)
{
	return message_walk(root, check_message, &(struct reading){root, error});
}
