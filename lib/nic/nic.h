/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Building a port's NICs and QPs, and giving them work. */

#include "nic/port.h"
#include "nic/sender.h"
#include "nic/settings.h"
#include "roce/qp.h"

struct impairment_state;

/* A QP on a port. */
struct nic_qp {
	struct sender sender;
	struct nic_port *port;
	struct impairment_state *impairments;
	uint32_t next_reply[REPLY_KINDS]; /* links are places in the port's table */
	uint32_t place;
	uint32_t timer_slot;
	uint8_t replies_queued; /* a bit for each enum reply */
	bool resolved, connected, failure_reported;
	uint32_t index; /* its owner's name for it */
	uint32_t next_of_neighbour;
	struct qp qp;
	_Alignas(16) uint8_t cc_state[];
};

struct nic_events {
	void (*qp_failed)(struct nic_events *events, struct nic_qp *qp, time_ps now);
};

struct nic_qp_setup {
	uint32_t index;
	uint32_t nic;
	struct qp_settings settings;
	bool serves_reads;
	bool awaits_connection; /* silent until nic_qp_connect() */
	struct qp_counters *counters;
	struct latency_probe *probe, *peer_probe;
};

/* Settings outlive the port. NICs are named by their index in the plan. */
struct nic_port *nic_port_new(const struct nic_port_settings *settings, bool unshaped,
                              struct nic_events *events);
void nic_port_free(struct nic_port *port);
void nic_port_add_nic(struct nic_port *port, uint32_t nic, const struct nic_settings *settings);

/* Once, before any QP is added. */
void nic_port_reserve_qps(struct nic_port *port, uint32_t count);
struct nic_qp *nic_port_add_qp(struct nic_port *port, const struct nic_qp_setup *setup);

/* Resolve the NIC's gateway even if nothing is sent through it. */
void nic_port_watch_gateway(struct nic_port *port, uint32_t nic);

/* Whether a next hop that traffic needs is still being asked for. */
bool nic_port_is_resolving(const struct nic_port *port);

void nic_port_set_link(struct nic_port *port, bool up, time_ps now);

/* On the wall clock, latency counts from here and not from a frame's planned time. */
void nic_port_set_wall_time(struct nic_port *port, time_ps now);

/* `at_source` tells whether this end sends the data that the impairment names. */
void nic_qp_impair(struct nic_qp *qp, const struct impairment *impairment, bool at_source,
                   struct impairment_counters *counters);

void nic_qp_connect(struct nic_qp *qp, const struct qp_identity *remote, uint32_t first_psn,
                    time_ps now);

/* Call after any qp_*() call made from outside the port. */
void nic_qp_update(struct nic_qp *qp, time_ps now);

static inline bool nic_qp_is_ready(const struct nic_qp *qp)
{
	return qp->resolved && qp->connected;
}
