/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/perftest/perftest.h"

#define PERFTEST_MAX_QPS 256

/* The options, checked and in plain units. */
struct perftest_settings {
	enum verb verb;
	bool is_client;
	struct ip_addr address; /* the server's; as the server over TCP, where to listen */
	uint16_t port;
	uint32_t qps, message_bytes;
	uint64_t iterations;
	time_ps wait;
};

/* A plan with one port and one NIC, and as yet no QP. */
struct plan *perftest_plan(const struct perftest_setup *setup, struct perftest_settings *settings,
                           GError **error);

/* Settle the NIC's MTU once the device is known. */
bool perftest_fit_mtu(struct plan *plan, uint32_t max_frame, GError **error);
