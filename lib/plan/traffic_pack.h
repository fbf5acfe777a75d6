/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The traffic of a plan that its config does not hold, as bytes for the other processes of a
 * cluster. They all run one build, so this is no stored format.
 */

#include "plan/plan.h"

#define MAX_PACKED_JOB_BYTES (1 << 30)

GByteArray *plan_pack_traffic(const struct plan *plan, GError **error);

/* Add it to a plan that was made from the same config. */
void plan_unpack_traffic(struct plan *plan, const uint8_t *bytes);
