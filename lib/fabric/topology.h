/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Builds the cabling that a testbed asks for, around the config's test ports. */

#include "fabric/settings.h"
#include "fabric/topology/cabling.h"

/* Refuses cabling that the routing algorithm cannot use, and faults that do not fit it. */
struct topology *topology_new(const struct fabric_settings *settings,
                              const struct fabric_host_port *hosts, uint32_t host_count,
                              GError **error);
void topology_free(struct topology *topology);
