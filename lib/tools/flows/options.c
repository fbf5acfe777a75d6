/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/flows/options.h"

#include "base/units.h"

#define USUAL_RANGES 20

#define OPTION(member) FLAG_AT(struct flow_list_options, member)

const struct flag flow_list_flags[] = {
	{"reuse-qps", OPTION(reuse_qps), &flag_switch,
         .help = "Keep the queue pairs between two ranks for all their flows, instead of opening a "
                 "new queue pair for each flow"},
	{"warmup", OPTION(warmup), &flag_duration,
         "Leave out of the figures the flows that start within this time of the beginning",
         .automatic = "none", .max = DURATION_MAX},
	{"ranges", OPTION(range_count), &flag_number,
         "Divide the flows by size into this many rows of the slowdown table, with about as many "
         "flows in each",
         .automatic = G_STRINGIFY(USUAL_RANGES), .min = 1, .max = 1000},
	{"base-rtt", OPTION(base_rtt), &flag_duration,
         "On DPDK ports, include this round-trip time in each flow's ideal completion time",
         .automatic = "the shortest round trip that the run measures", .min = PS_PER_NS,
         .max = PS_PER_S},
	{0},
};

const char *flow_list_flag_given(const struct flow_list_options *options)
{
	if (options->reuse_qps)
		return "--reuse-qps";
	if (options->warmup)
		return "--warmup";
	if (options->range_count)
		return "--ranges";
	return options->base_rtt ? "--base-rtt" : NULL;
}

bool flow_list_settings(const struct flow_list_options *options,
                        const struct endpoint_options *endpoints, const struct testbed *testbed,
                        struct flow_settings *settings, GError **error)
{
	*settings = (struct flow_settings){.transport = endpoints_transport_settings(endpoints),
	                                   .warmup = options->warmup,
	                                   .deadline = TIME_NEVER,
	                                   .skipped_s = NO_INDEX,
	                                   .base_rtt = options->base_rtt,
	                                   .range_count = options->range_count ?: USUAL_RANGES};
	settings->transport.reuse_qps = options->reuse_qps;
	if (endpoints->has_interconnect)
		return input_error(error, "--interconnect: every flow crosses the network, even "
		                          "within a host; leave the option out");
	if (endpoints->qps > 1 && !options->reuse_qps)
		return input_error(error, "--qps: each flow has a fresh QP; add --reuse-qps to "
		                          "make the flows between two ranks share this many QPs");
	return !options->base_rtt || testbed->devices ||
	       input_error(error, "--base-rtt: this option is for DPDK ports; the built-in fabric "
	                          "knows each path's round trip");
}
