/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Building a port's NICs. */

#include "nic/port.h"
#include "nic/qp.h"
#include "nic/sender.h"
#include "nic/settings.h"

/* Settings outlive the port. NICs are named by their index in the plan. */
struct nic_port *nic_port_new(const struct nic_port_settings *settings, bool unshaped,
                              struct nic_events *events);
void nic_port_free(struct nic_port *port);
void nic_port_add_nic(struct nic_port *port, uint32_t nic, const struct nic_settings *settings);

/* A hint, before any QP is opened: keep this many side by side, in huge pages. */
void nic_port_reserve_qps(struct nic_port *port, uint32_t count);

/* Resolve the NIC's gateway even if nothing is sent through it. */
void nic_port_watch_gateway(struct nic_port *port, uint32_t nic);

/* Whether a next hop that traffic needs is still being asked for. */
bool nic_port_is_resolving(const struct nic_port *port);

void nic_port_set_link(struct nic_port *port, bool up, time_ps now);

/* On the wall clock, latency counts from here and not from a frame's planned time. */
void nic_port_set_wall_time(struct nic_port *port, time_ps now);
