/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/header_table.h"

#include "otg/codec/reflect.h"
#include "wire/pause.h"

#define NO_ETHER_TYPE 0xffff /* these three are the model's defaults */
#define ANY_HOST_PROTOCOL 61
#define NO_NEXT_HEADER 59
#define PAUSE_MAC UINT64_C(0x0180c2000001)
#define ALLOWED 1 /* after a header that does not name the next */

// clang-format off
#define NUMBER(key, offset, bits, preset) {key, offset, bits, FIELD_NUMBER, preset, NULL}
#define ROLE(key, offset, bits, role) {key, offset, bits, role, 0, NULL}
#define NEXT(key, offset, bits, preset) {key, offset, bits, FIELD_NEXT, preset, NULL}
#define FIELDS(...) (const struct header_field[]){__VA_ARGS__, {0}}
#define PAUSE_FIELDS(opcode) \
	{"dst", 0, 48, FIELD_ADDRESS, PAUSE_MAC, NULL}, \
	ROLE("src", 48, 48, FIELD_SOURCE_MAC), \
	NUMBER("ether_type", 96, 16, ETHER_MAC_CONTROL), \
	NUMBER("control_op_code", 112, 16, opcode)
#define ECHO_FIELDS(type, checksum) \
	NUMBER("echo.type", 0, 8, type), \
	NUMBER("echo.code", 8, 8, 0), \
	ROLE("echo.checksum", 16, 16, checksum), \
	NUMBER("echo.identifier", 32, 16, 0), \
	NUMBER("echo.sequence_number", 48, 16, 0)
#define ETHER_TYPE(type) [CARRIES_ETHER_TYPE] = (type), [CARRIES_GRE_TYPE] = (type)

const struct header_kind header_kinds[HEADER_COUNT] = {
	[HEADER_ETHERNET] = {"ethernet", 14, CARRIES_ETHER_TYPE,
		{[CARRIES_GRE_TYPE] = 0x6558, [CARRIES_IP_PROTOCOL] = 143,
		 [CARRIES_MPLS_PAYLOAD] = ALLOWED, [CARRIES_ETHERNET] = ALLOWED}, FIELDS(
		ROLE("dst", 0, 48, FIELD_DESTINATION_MAC),
		ROLE("src", 48, 48, FIELD_SOURCE_MAC),
		NEXT("ether_type", 96, 16, NO_ETHER_TYPE))},
	[HEADER_VLAN] = {"vlan", 4, CARRIES_ETHER_TYPE, {[CARRIES_ETHER_TYPE] = ETHER_VLAN}, FIELDS(
		NUMBER("priority", 0, 3, 0),
		NUMBER("cfi", 3, 1, 0),
		NUMBER("id", 4, 12, 0),
		{"tpid", 16, 16, FIELD_VLAN_TYPE, NO_ETHER_TYPE, "protocol"})},
	[HEADER_MPLS] = {"mpls", 4, CARRIES_MPLS_PAYLOAD,
		{ETHER_TYPE(0x8847), [CARRIES_IP_PROTOCOL] = 137, [CARRIES_UDP_PORT] = 6635,
		 [CARRIES_MPLS_PAYLOAD] = ALLOWED}, FIELDS(
		NUMBER("label", 0, 20, 16),
		NUMBER("traffic_class", 20, 3, 0),
		ROLE("bottom_of_stack", 23, 1, FIELD_BOTTOM),
		NUMBER("time_to_live", 24, 8, DEFAULT_HOP_LIMIT))},
	[HEADER_ARP] = {"arp", 28, CARRIES_NOTHING, {ETHER_TYPE(ETHER_ARP)}, FIELDS(
		NUMBER("hardware_type", 0, 16, 1),
		NUMBER("protocol_type", 16, 16, ETHER_IPV4),
		NUMBER("hardware_length", 32, 8, 6),
		NUMBER("protocol_length", 40, 8, 4),
		NUMBER("operation", 48, 16, 1),
		ROLE("sender_hardware_addr", 64, 48, FIELD_SOURCE_MAC),
		ROLE("sender_protocol_addr", 112, 32, FIELD_SOURCE_IP),
		ROLE("target_hardware_addr", 144, 48, FIELD_ADDRESS),
		ROLE("target_protocol_addr", 192, 32, FIELD_DESTINATION_IP))},
	[HEADER_IPV4] = {"ipv4", 20, CARRIES_IP_PROTOCOL,
		{ETHER_TYPE(ETHER_IPV4), [CARRIES_IP_PROTOCOL] = 4, [CARRIES_MPLS_PAYLOAD] = ALLOWED},
		FIELDS(
		NUMBER("version", 0, 4, 4),
		ROLE("header_length", 4, 4, FIELD_WORDS),
		{"priority.raw", 8, 8, FIELD_NUMBER, 0, "priority"},
		NUMBER("priority.dscp.phb", 8, 6, 0),
		NUMBER("priority.dscp.ecn", 14, 2, 0),
		NUMBER("priority.tos.precedence", 8, 3, 0),
		NUMBER("priority.tos.delay", 11, 1, 0),
		NUMBER("priority.tos.throughput", 12, 1, 0),
		NUMBER("priority.tos.reliability", 13, 1, 0),
		NUMBER("priority.tos.monetary", 14, 1, 0),
		NUMBER("priority.tos.unused", 15, 1, 0),
		ROLE("total_length", 16, 16, FIELD_LENGTH),
		NUMBER("identification", 32, 16, 0),
		NUMBER("reserved", 48, 1, 0),
		NUMBER("dont_fragment", 49, 1, 0),
		NUMBER("more_fragments", 50, 1, 0),
		NUMBER("fragment_offset", 51, 13, 0),
		NUMBER("time_to_live", 64, 8, DEFAULT_HOP_LIMIT),
		NEXT("protocol", 72, 8, ANY_HOST_PROTOCOL),
		ROLE("header_checksum", 80, 16, FIELD_HEADER_CHECKSUM),
		ROLE("src", 96, 32, FIELD_SOURCE_IP),
		ROLE("dst", 128, 32, FIELD_DESTINATION_IP))},
	[HEADER_IPV6] = {"ipv6", 40, CARRIES_IP_PROTOCOL,
		{ETHER_TYPE(ETHER_IPV6), [CARRIES_IP_PROTOCOL] = 41, [CARRIES_MPLS_PAYLOAD] = ALLOWED},
		FIELDS(
		NUMBER("version", 0, 4, 6),
		NUMBER("traffic_class", 4, 8, 0),
		NUMBER("flow_label", 12, 20, 0),
		ROLE("payload_length", 32, 16, FIELD_PAYLOAD_LENGTH),
		NEXT("next_header", 48, 8, NO_NEXT_HEADER),
		NUMBER("hop_limit", 56, 8, DEFAULT_HOP_LIMIT),
		ROLE("src", 64, 128, FIELD_SOURCE_IP),
		ROLE("dst", 192, 128, FIELD_DESTINATION_IP))},
	[HEADER_UDP] = {"udp", 8, CARRIES_UDP_PORT, {[CARRIES_IP_PROTOCOL] = PROTOCOL_UDP}, FIELDS(
		NUMBER("src_port", 0, 16, 0),
		NEXT("dst_port", 16, 16, 0),
		ROLE("length", 32, 16, FIELD_LENGTH),
		ROLE("checksum", 48, 16, FIELD_PSEUDO_CHECKSUM))},
	[HEADER_TCP] = {"tcp", 20, CARRIES_NOTHING, {[CARRIES_IP_PROTOCOL] = 6}, FIELDS(
		NUMBER("src_port", 0, 16, 0),
		NUMBER("dst_port", 16, 16, 0),
		NUMBER("seq_num", 32, 32, 0),
		NUMBER("ack_num", 64, 32, 0),
		ROLE("data_offset", 96, 4, FIELD_WORDS),
		NUMBER("ecn_ns", 103, 1, 0),
		NUMBER("ecn_cwr", 104, 1, 0),
		NUMBER("ecn_echo", 105, 1, 0),
		NUMBER("ctl_urg", 106, 1, 0),
		NUMBER("ctl_ack", 107, 1, 0),
		NUMBER("ctl_psh", 108, 1, 0),
		NUMBER("ctl_rst", 109, 1, 0),
		NUMBER("ctl_syn", 110, 1, 0),
		NUMBER("ctl_fin", 111, 1, 0),
		NUMBER("window", 112, 16, 0),
		ROLE("checksum", 128, 16, FIELD_PSEUDO_CHECKSUM))},
	[HEADER_ICMP] = {"icmp", 8, CARRIES_NOTHING, {[CARRIES_IP_PROTOCOL] = 1},
		FIELDS(ECHO_FIELDS(8, FIELD_CHECKSUM))},
	[HEADER_ICMPV6] = {"icmpv6", 8, CARRIES_NOTHING, {[CARRIES_IP_PROTOCOL] = PROTOCOL_ICMPV6},
		FIELDS(ECHO_FIELDS(128, FIELD_PSEUDO_CHECKSUM))},
	/* Without checksum_present, it ends after the protocol. */
	[HEADER_GRE] = {"gre", 8, CARRIES_GRE_TYPE,
		{[CARRIES_IP_PROTOCOL] = 47, [CARRIES_UDP_PORT] = 4754}, FIELDS(
		NUMBER("checksum_present", 0, 1, 0),
		NUMBER("reserved0", 1, 12, 0),
		NUMBER("version", 13, 3, 0),
		NEXT("protocol", 16, 16, ETHER_IPV4),
		ROLE("checksum", 32, 16, FIELD_CHECKSUM),
		NUMBER("reserved1", 48, 16, 0))},
	[HEADER_VXLAN] = {"vxlan", 8, CARRIES_ETHERNET, {[CARRIES_UDP_PORT] = 4789}, FIELDS(
		NUMBER("flags", 0, 8, 8),
		NUMBER("reserved0", 8, 24, 0),
		NUMBER("vni", 32, 24, 0),
		NUMBER("reserved1", 56, 8, 0))},
	[HEADER_PFC] = {"pfcpause", 34, CARRIES_NOTHING, {0}, FIELDS(
		PAUSE_FIELDS(PAUSE_OPCODE_PRIORITY),
		NUMBER("class_enable_vector", 128, 16, 0),
		NUMBER("pause_class_0", 144, 16, 0),
		NUMBER("pause_class_1", 160, 16, 0),
		NUMBER("pause_class_2", 176, 16, 0),
		NUMBER("pause_class_3", 192, 16, 0),
		NUMBER("pause_class_4", 208, 16, 0),
		NUMBER("pause_class_5", 224, 16, 0),
		NUMBER("pause_class_6", 240, 16, 0),
		NUMBER("pause_class_7", 256, 16, 0))},
	[HEADER_GLOBAL_PAUSE] = {"ethernetpause", 18, CARRIES_NOTHING, {0}, FIELDS(
		PAUSE_FIELDS(PAUSE_OPCODE_GLOBAL),
		NUMBER("time", 128, 16, 0))},
	/* Any header may come before or after custom bytes. */
	[HEADER_CUSTOM] = {"custom", 0, CARRIES_NOTHING, {0}, (const struct header_field[]){{0}}},
};
// clang-format on

enum header_id header_named(const char *name)
{
	enum header_id id = 0;

	while (id < HEADER_CUSTOM && !g_str_equal(header_kinds[id].name, name))
		id++;
	return id;
}

const void *header_pattern(const void *header, const char *key)
{
	while (header && *key) {
		size_t length = strcspn(key, ".");
		g_autofree char *name = g_strndup(key, length);
		const ProtobufCFieldDescriptor *field = message_field(header, name);

		header = field ? *(const void **)field_member(header, field) : NULL;
		key += length + (key[length] == '.');
	}
	return header;
}
