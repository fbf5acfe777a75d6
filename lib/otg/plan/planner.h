/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the steps of otg_plan() share. Each returns false once it has refused something. */

#include "fabric/longest_path.h"
#include "otg/codec/codec.h"
#include "otg/codec/rules.h"
#include "otg/plan/names.h"
#include "otg/proto/bounds.h"
#include "otg/proto/config.pb-c.h"
#include "plan/plan.h"
#include "plan/testbed.h"

/* The message, or one with all its defaults if it is absent. It lasts as long as the block. */
#define OR_DEFAULT(message, TYPE) \
	((message) ? (message) : &(__typeof__(*(message)))OTG__##TYPE##__INIT)

/* Where one of the plan's NICs came from. */
struct nic_source {
	const Otg__DeviceEthernet *ethernet;
	/* Its RoCEv2 interface, if it has one. */
	const void *interface;
	const uint32_t *ib_mtu; /* NULL unless given */
	Otg__Rocev2Peer **peers;
	size_t peer_count;
	const Otg__Rocev2Qp *first_qp;
};

struct planner {
	struct reading reading;
	const Otg__Config *config;
	const struct testbed *testbed;
	struct plan *plan;
	GHashTable *warnings; /* by format */

	struct names *ports;
	struct names *devices;   /* each gives its place in the config */
	struct names *ethernets; /* each gives its first NIC, or ETHERNET_WITHOUT_IP */
	struct names *addresses; /* each gives a NIC */
	struct names *flows;     /* each raw flow gives the index of its first pair */
	const Otg__Layer1 **layer1_of_port;
	uint32_t *first_nic_of_port;
	struct nic_source *nic_sources;
	/* At an interface's first NIC: the first of its NICs that has RoCEv2, or NO_INDEX. */
	uint32_t *roce_nic_of_ethernet;
	GHashTable *nic_by_ip;
	GHashTable *nic_by_ref;
	GArray *raw_flows;
	uint64_t mesh_priority_frames;
	GHashTable *value_lists; /* of the patterns that have been read */
};

#define ETHERNET_WITHOUT_IP (NO_INDEX - 1)
#define MAC_BITS 48
#define IPV4_BITS 32

#define REFUSE(planner, ...) refuse(&(planner)->reading, __VA_ARGS__)
#define PLAN_NEW(planner, type, count) ((type *)plan_alloc((planner)->plan, count, sizeof(type)))

/* A NULL address stands for the testbed. Later warnings of the same format are only counted. */
void warn(struct planner *planner, const void *address, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void count_repeated_warnings(struct planner *planner); /* after the last step */

/* The steps, in order. */
bool plan_ports(struct planner *planner);
bool plan_options(struct planner *planner);
bool plan_captures(struct planner *planner);
bool plan_devices(struct planner *planner);
bool plan_raw_flows(struct planner *planner);
bool plan_bindings(struct planner *planner);
bool plan_workload(struct planner *planner);
bool plan_impairments(struct planner *planner);
bool plan_rocev2(struct planner *planner);
bool plan_mrc(struct planner *planner);
bool plan_cc_needs(struct planner *planner);

static inline bool planner_uses_mrc(const struct planner *planner)
{
	return planner->testbed->transport == TRANSPORT_MRC;
}

/* cc_needs.c; of the built-in fabric. */
bool find_longest_path(struct planner *planner, struct longest_path *path);

/* devices.c */
bool read_mac(struct planner *planner, char *const *text, struct mac_addr *mac);
bool read_ip(struct planner *planner, char *const *text, bool v4, struct ip_addr *ip);
uint32_t nic_with_ip(const struct planner *planner, const struct ip_addr *ip); /* or NO_INDEX */
bool nic_of_ethernet(struct planner *planner, char *const *name, uint32_t *nic);
void warn_of_ib_mtu(struct planner *planner, uint32_t nic); /* for NICs that carry RoCE */

/* bindings.c */
bool nic_of_ref(struct planner *planner, const Otg__InfrastructureRef *ref, uint32_t *nic);

/* custom_algorithm.c; the communicator has its members. */
bool read_custom_algorithm(struct planner *planner, char *const *text,
                           const struct communicator *communicator, struct operation *operation);

/* workload.c */
bool read_algorithm(struct planner *planner, const Otg__Algorithm *algorithm,
                    struct operation *operation, struct communicator *communicator);
bool read_transport(struct planner *planner, const Otg__Transport *transport,
                    struct communicator *communicator);

/* mix.c */
bool plan_mix(struct planner *planner, const Otg__MixOfCollectives *mix);

/* raw_flows.c */
bool check_room_for_flows(struct planner *planner, const void *where, size_t count);

/* Adds a UDP flow between two NICs, at a share of the sender's line rate. */
uint32_t add_background_flow(struct planner *planner, const char *name, uint32_t from, uint32_t to,
                             double share);

static inline uint8_t traffic_class(uint32_t dscp, Otg__Rocev2Ecn__Enum ecn)
{
	static const uint8_t code_points[] = {
		[OTG__ROCEV2_ECN__ENUM__non_ect] = ECN_NOT_ECT,
		[OTG__ROCEV2_ECN__ENUM__ect_1] = ECN_ECT1,
		[OTG__ROCEV2_ECN__ENUM__ect_0] = ECN_ECT0,
		[OTG__ROCEV2_ECN__ENUM__ce] = ECN_CE,
	};

	return (uint8_t)(dscp << 2 | code_points[ecn]);
}
