/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The counters of a loaded plan at one moment, indexed like the plan and its layout. */

#include "metrics/counters.h"
#include "metrics/record.h"
#include "nic/raw_counters.h"
#include "wire/address.h"

struct qp_state {
	struct qp_counters counters;
	enum qp_failure failure;
	bool ready; /* its peer's address and QP are known */
	bool busy;  /* it has work that is not acknowledged */
};

struct gateway_state {
	bool resolved;
	struct mac_addr mac;
};

struct snapshot {
	time_ps time;
	struct port_counters *ports;
	bool *link_up;
	struct gateway_state *gateways; /* one for each NIC */
	struct qp_state *qps;
	struct impairment_counters *impairments;
	struct raw_flow_counters *raw_flows;
};
