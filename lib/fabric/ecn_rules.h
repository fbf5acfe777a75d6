/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which switch ports take which marking curve. */

#include "fabric/settings.h"
#include "fabric/topology/cabling.h"

/* The curve of a port of switch `node`. Its thresholds may still be BYTES_BY_SPEED. */
struct ecn_curve ecn_curve_of(const struct ecn_settings *ecn, const struct topology *topology,
                              uint32_t node, uint32_t port);

/* Refuses a rule that no port takes. */
bool ecn_rules_check(const struct ecn_settings *ecn, const struct topology *topology,
                     GError **error);
