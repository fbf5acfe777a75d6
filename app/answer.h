/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The output of commands that work something out and run nothing. */

#include "base/json.h"

/* An array of strings, on standard error. */
void answer_warn(json_t *warnings);

/* The usual object of --json, with one more member. `warnings` may be NULL. */
void answer_json(json_t *warnings, const char *key, json_t *value);
