/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the model asks of each message on its own: choices, required fields and ranges. */

#include <protobuf-c/protobuf-c.h>

#include "base/error.h"

/*
 * Check what otg_from_json() returned, and all within it. Afterwards every `choice` is set, no
 * other arm is present, and a chosen arm that is a message exists.
 */
bool rules_apply(ProtobufCMessage *root, GError **error);

/* Only that no message has an arm beside the one that it chooses. It changes nothing. */
bool rules_check_choices(ProtobufCMessage *root, GError **error);

/* The name of the message's `choice`. */
const char *chosen_name(const void *message);
bool chosen(const void *message, const char *name);
