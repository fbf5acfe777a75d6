/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The flags of a test. Those that a stock perftest has too keep its names and letters. */

#include "tools/perftest/modes.h"
#include "tools/run_request.h"

#define PERFTEST_MAX_QPS 256

struct subnet_address {
	struct ip_addr ip;
	uint8_t prefix;
};

struct perftest_settings {
	enum verb verb;
	bool is_client, listens_on_tcp, rdma_cm;
	struct ip_addr address; /* the server's; as the server over TCP, where to listen */
	uint16_t port;
	time_ps wait;

	uint32_t qps, message_bytes;
	int64_t iterations; /* see perftest_iterations() */
	uint32_t mtu;       /* 0: the largest that the device carries */
	uint32_t retries;
	time_ps timeout;
	uint8_t traffic_class;
	uint8_t reads; /* the most that are outstanding */

	const char *location;
	uint32_t speed_gbps;
	struct subnet_address own;
	struct ip_addr gateway;
	struct mac_addr mac;
	int vlan; /* or NO_VLAN */
	bool has_size, has_reads, has_gateway, has_mac;

	struct run_request run;
	struct lacking_modes lacking;
};

extern const struct flag perftest_flags[];

/* Refuses flags that contradict one another, and modes that rocemu lacks. */
bool perftest_settings_check(const struct perftest_settings *settings, GError **error);

/* The messages to send on each QP; 0 if they go on for a duration. */
uint64_t perftest_iterations(const struct perftest_settings *settings);
