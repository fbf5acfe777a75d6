/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Whether `fabric.trim` can act on a fabric's frames. All pass if trimming is off. */

#include "fabric/edge.h"
#include "fabric/switch.h"

/* Refuses trimmed frames in a lossless queue, and trimmable DSCPs that are all lossless. */
bool trim_check_priorities(const struct fabric_settings *settings,
                           const struct fabric_host_port *hosts, uint32_t host_count,
                           GError **error);

/* Refuses a size that would cut into the headers of a test port's frames. */
bool trim_check_size(const struct trim_settings *trim, const struct fabric_edge *edge,
                     GError **error);

/* Why a setting has had no effect on these switches so far, or NULL. Free it with g_free(). */
char *trim_futile_setting(struct fabric_switch *const *switches, uint32_t count);
