/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What commands print beside a run's results. */

#include "base/json.h"

/* Arrays of strings, on standard error. */
void answer_warn(json_t *warnings);
void answer_complain(json_t *errors);

/* The usual object of --json, with one more member. `warnings` may be NULL. */
void answer_json(json_t *warnings, const char *key, json_t *value);

/* The same object, with no tables: that all is ready to run on `clock`, or why not. */
void answer_ready(json_t *warnings, const char *clock);
void answer_error(const GError *error);
