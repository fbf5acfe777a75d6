/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the handlers share. Their requests are JSON that has passed the schema. */

#include "otg/server/api.h"

/*
 * The name of the arm that `object` chooses: its `choice`, else its only member, else `fallback`.
 * Clients may leave the arm itself out, so `*arm` can be NULL, as can `object`.
 */
const char *request_choice(json_t *object, const char *fallback, json_t **arm);

/* Returns NULL. */
json_t *request_refuse_choice(const char *path, const char *choice, GError **error);

/* Whether a list of names holds `name`. An empty or absent list holds every name. */
bool request_lists(json_t *names, const char *name);

/* The indexes that a list of names stands for, as uint32_t; NULL if one of them is unknown. */
GArray *request_ports(const struct plan *plan, json_t *names, const char *path, GError **error);
GArray *request_flows(const struct plan *plan, json_t *names, const char *path, GError **error);

/* {"choice": name, name: arm}. It steals `arm`; NULL gives NULL. */
json_t *reply_choice(const char *name, json_t *arm);
