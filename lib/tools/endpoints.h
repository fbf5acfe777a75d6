/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The ports, addresses and transport of a job's ranks: their flags, and their part of a config. */

#include "base/json.h"
#include "base/time.h"
#include "coll/communicator.h"
#include "plan/testbed.h"
#include "tools/cli/flag.h"

struct endpoint_options {
	const char *config; /* a file in place of the hosts, ports and addresses; or NULL */
	uint32_t xpus_per_host, interconnect_gbps;
	bool has_xpus_per_host, has_interconnect;

	uint32_t ports; /* 0: one for each rank */
	uint32_t speed_gbps;
	bool has_speed; /* if not, a topology file may set the speeds */
	uint32_t mtu;   /* 0: the largest that the devices carry */
	int vlan;       /* or NO_VLAN */
	bool ipv6, routed, no_pfc, pfc;

	const char *transport; /* or NULL. It reaches the plan through the testbed */
	uint32_t message_bytes, qps, retries;
	const char *verb;
	time_ps timeout;
	bool has_timeout, rx_reordering;
};

extern const struct flag endpoint_flags[];

/*
 * A new OTG config with ports, a device for each rank and their bindings, which takes `workload` as
 * its own if there is one. `max_frame` is the longest frame, without its FCS, that the devices
 * carry. With --config, it is that file with another workload: the file must bind `ranks` ranks,
 * unless that is 0.
 */
json_t *endpoints_config(const struct endpoint_options *options, const struct testbed *testbed,
                         uint32_t ranks, uint32_t max_frame, json_t *workload, GError **error);

/* A new `transport` object, for an operation of the workload. */
json_t *endpoints_transport(const struct endpoint_options *options);

/* The same settings, for traffic that the config does not hold. */
struct transport_settings endpoints_transport_settings(const struct endpoint_options *options);
