/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The connection manager of one port's emulated NICs: QP 1, and a connection for each QP. */

#include "metrics/record.h"
#include "nic/settings.h"

struct nic_port;
struct cm_agent;

/* `qp` is the number that the endpoint was added with. */
struct cm_observer {
	/* The arguments are those of nic_qp_connect(). */
	void (*connected)(struct cm_observer *observer, uint32_t qp,
	                  const struct qp_identity *remote, uint32_t first_psn, time_ps now);
	/* The arguments are those of nic_qp_halt(). */
	void (*ended)(struct cm_observer *observer, uint32_t qp, enum qp_failure reason,
	              time_ps now);
};

struct cm_endpoint {
	uint32_t qp;
	uint32_t nic; /* in the plan */
	const struct nic_settings *nic_settings;
	/*
	 * Its remote.first_psn is offered to the peer. A listener takes only a request from
	 * remote.number, unless that is 0. The connection manager carries no remote address or key,
	 * so those stay.
	 */
	struct qp_settings settings;
	bool listens;
	uint16_t port; /* of the service; 0 between rocemu's own NICs */
};

/* Set-up only. The agent outlives the port's last use. */
struct cm_agent *cm_agent_new(struct nic_port *port, const struct nic_port_settings *settings,
                              struct cm_observer *observer);
void cm_agent_add(struct cm_agent *agent, const struct cm_endpoint *endpoint);
void cm_agent_free(struct cm_agent *agent);

/* The ends that do not listen send their requests. */
void cm_agent_connect(struct cm_agent *agent, time_ps now);

/* The same ends close their connections, which stops the QPs of both sides for good. */
void cm_agent_disconnect(struct cm_agent *agent, time_ps now);

/* Whether a message waits to be sent or answered. */
bool cm_agent_is_busy(const struct cm_agent *agent);
