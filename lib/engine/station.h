/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a clock needs of a station. */

#include "nic/port.h"

struct station;

/* Its share of a port of the plan, or NULL if it has none. */
struct nic_port *station_port(struct station *station, uint32_t port);

/* Do what is due by `now` apart from the ports' work. Samples set no deadline. */
void station_advance(struct station *station, time_ps now);
time_ps station_deadline(const struct station *station);

/* Fetch what station_deadline() reads. */
void station_prefetch(const struct station *station);
