/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "plan/plan.h"

/*
 * Give the plan's job its ideal time: that of a step on a network that has no delay, and no limit
 * but the ports' lines. Fails as job_model_run() does.
 */
bool job_find_ideal(struct plan *plan, GError **error);
