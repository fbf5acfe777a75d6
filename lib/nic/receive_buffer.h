/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "nic/port_state.h"

void receive_buffer_init(struct nic_port *port);

/* False if the frame overflows it. */
bool receive_buffer_admit(struct nic_port *port, const struct frame *frame, uint8_t priority);
