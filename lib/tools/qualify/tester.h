/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The tester, which all tests share. The switch is whatever lies between its ports. */

#include "session/session.h"
#include "tools/bench.h"
#include "tools/qualify/hook.h"

/* The profile's settings for all tests. */
struct common_settings {
	uint32_t repetitions;
	uint32_t lossless_dscp, lossy_dscp;
	double settle_us;
	double loss_rate; /* to be ruled out; or 0 */
	double noise_percent;
};

struct tester {
	const struct testbed *testbed;
	struct engine *engine;
	struct common_settings settings;
	struct bench_options bench;
	char **locations; /* of each port */
	uint32_t port_count;
	uint32_t frame_bytes; /* as long as a full RoCE frame, with its FCS */
	double line_rate_bps;
	const char *cc;
	struct hook dut_command, link_command;
	bool (*is_interrupted)(void);
	struct live_monitor *monitor; /* or NULL */
	GPtrArray *warnings;          /* of all the sessions, each once */
};

static inline unsigned tester_priority(const struct tester *tester, uint32_t dscp)
{
	return tester->testbed->dscp_to_priority[dscp];
}

static inline unsigned tester_lossless_priority(const struct tester *tester)
{
	return tester_priority(tester, tester->settings.lossless_dscp);
}

/* How long one frame holds the line. */
static inline double tester_frame_us(const struct tester *tester, uint32_t frame_bytes)
{
	return 8e6 * (frame_bytes + PREAMBLE_GAP_BYTES) / tester->line_rate_bps;
}

/* Senders in an incast: 2, 4, 8 and so on, and last all ports but one. Then 0. */
static inline uint32_t tester_next_fan_in(const struct tester *tester, uint32_t senders)
{
	return senders == tester->port_count - 1 ? 0 : MIN(2 * senders, tester->port_count - 1);
}

/* Ports half the list apart are as far apart as any, if they are listed switch by switch. */
static inline uint32_t tester_far_port(const struct tester *tester, uint32_t port)
{
	return (port + tester->port_count / 2) % tester->port_count;
}

/* Each step of a ring waits for an ACK. This allows for a round trip through three switches. */
#define ROUND_TRIP_ALLOWANCE_US 5

/* That allowance, as a share of the line time of one step of a ring that reduces so many bytes. */
static inline double tester_ring_wait(const struct tester *tester, double bytes)
{
	return ROUND_TRIP_ALLOWANCE_US / (8e6 * bytes / tester->port_count / tester->line_rate_bps);
}

/* How long a pause storm is given to take hold. */
static inline double tester_lead_us(const struct tester *tester)
{
	return tester->settings.settle_us / 20;
}
