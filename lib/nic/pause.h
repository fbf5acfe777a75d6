/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The pauses that a port has been sent. */

#include "nic/port_state.h"
#include "wire/pause.h"

void pauses_init(struct nic_port *port);
void pauses_receive(struct nic_port *port, const struct pause *pause, time_ps now);

/* Bring `paused` and `next_change` up to date. */
void pauses_advance(struct nic_port *port, time_ps now);

/* The part of the latest pause that has passed, and is not yet in the counters. */
time_ps pauses_open_time(const struct nic_port *port, unsigned priority, time_ps now);
void pauses_count_many_sent(struct nic_port *port, const struct frame *frame, uint64_t count);

static inline void pauses_count_sent(struct nic_port *port, const struct frame *frame)
{
	pauses_count_many_sent(port, frame, 1);
}
