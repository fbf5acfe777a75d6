/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "roce/settings.h"
#include "roce/transports.h"

enum flow_control {
	FLOW_CONTROL_OFF,
	FLOW_CONTROL_PFC,    /* 802.1Qbb */
	FLOW_CONTROL_GLOBAL, /* 802.3x */
};

/* A receiver that drains its buffer below line rate, and pauses the sender as it fills. */
struct slow_receiver {
	double drain_bps; /* 0: keeps up */
	uint64_t xoff_bytes, xon_bytes, buffer_bytes;
};

struct nic_port_settings {
	double line_rate_bps;
	enum flow_control flow_control;
	uint32_t pfc_delay_quanta;
	uint8_t turn_frames; /* that a sender may send while others wait; 0 is TURN_FRAMES */
	uint8_t class_of_priority[PRIORITIES]; /* the bit of a PFC frame that pauses each */
	uint8_t dscp_to_priority[64];
	struct slow_receiver slow_receiver;
	struct roce_settings roce;
};

/* An emulated NIC has one IP address. The two of a dual-stack interface share a MAC. */
struct nic_settings {
	struct mac_addr mac;
	struct vlan_tag vlan;
	struct ip_addr ip, gateway;
	uint8_t prefix;
	bool gateway_mac_given;
	struct mac_addr gateway_mac;
	const struct transport_ops *transport; /* of all its QPs */
	uint8_t feedback_bytes; /* that congestion control adds to data frames and ACKs */
};

static inline struct overhead nic_overhead(const struct nic_settings *nic)
{
	return overhead_within(
		transport_overhead(nic->transport, nic->vlan.tpid, ip_is_v4(&nic->ip)),
		nic->feedback_bytes);
}

struct impairment {
	bool reorder; /* else drop */
	bool at_destination;
	uint8_t kinds; /* enum packet_kind bits */
	uint32_t skip_count;
	uint32_t count; /* frames dropped, or sent out of turn */
	uint32_t hold_count;
};
