/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Each runs with the appliance locked. It takes the request that `api_calls` names, which it may
 * change, and returns a new reply, which shares nothing with the appliance.
 */

#include "otg/server/appliance.h"

/* config.c */
void *answer_set_config(struct appliance *appliance, void *request, GError **error);
void *answer_get_config(struct appliance *appliance, void *request, GError **error);
void *answer_generate_config(struct appliance *appliance, void *request, GError **error);
void *answer_append_config(struct appliance *appliance, void *request, GError **error);
void *answer_delete_config(struct appliance *appliance, void *request, GError **error);

/* control.c */
void *answer_set_control_state(struct appliance *appliance, void *request, GError **error);
GBytes *fetch_capture(struct appliance *appliance, void *request, GError **error);

/* states.c */
void *answer_get_states(struct appliance *appliance, void *request, GError **error);

/* clock.c */
void *answer_get_clock(struct appliance *appliance, void *request, GError **error);
void *answer_advance_clock(struct appliance *appliance, void *request, GError **error);

/* testbed_counters.c */
void *answer_get_test_ports(struct appliance *appliance, void *request, GError **error);
void *answer_get_switch_counters(struct appliance *appliance, void *request, GError **error);

/* switch_settings.c */
void *answer_get_switch_settings(struct appliance *appliance, void *request, GError **error);
void *answer_change_switch_settings(struct appliance *appliance, void *request, GError **error);

/* metrics.c */
void *answer_get_metrics(struct appliance *appliance, void *request, GError **error);
