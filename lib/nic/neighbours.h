/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* ARP and neighbour discovery: asking for next hops in rounds, and answering for the NICs. */

#include "nic/port_state.h"

void neighbours_init(struct nic_port *port);
void neighbours_clear(struct nic_port *port);

/* Ask for the NIC's gateway, though no traffic needs it. */
void neighbours_watch_gateway(struct nic_port *port, const struct nic *nic);

/* Address the QP to its next hop, now or once that is known. It is halted if that was given up. */
void neighbours_attach(struct nic_port *port, const struct nic *nic, struct nic_qp *qp,
                       const struct ip_addr *peer);

void neighbours_receive(struct nic_port *port, const struct neighbour_message *message,
                        time_ps now);

/* Begin afresh with all that have not answered. */
void neighbours_ask_again(struct nic_port *port, time_ps now);
