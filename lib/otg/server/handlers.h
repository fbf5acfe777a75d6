/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Each takes and returns its call's payload as JSON, with the appliance locked. */

#include "otg/server/appliance.h"

json_t *answer_set_control_state(struct appliance *appliance, json_t *request, GError **error);
json_t *answer_get_states(struct appliance *appliance, json_t *request, GError **error);
json_t *answer_get_metrics(struct appliance *appliance, json_t *request, GError **error);
GBytes *fetch_capture(struct appliance *appliance, json_t *request, GError **error);
