/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Any protobuf-c message of the schema, to and from JSON and the wire. Errors give the JSON path.
 *
 * A field whose type is named `Unsupported` is refused by name. An enum that is 0 (OTG's
 * `unspecified`) counts as absent.
 */

#include <protobuf-c/protobuf-c.h>

#include "base/json.h"
#include "otg/codec/message.h"

/* The most memory that one unpacked message may take. */
#define OTG_MAX_UNPACKED_BYTES (256 << 20)

/* Both refuse unknown fields, unknown enum values, and text that is not UTF-8. */
void *otg_from_json(const ProtobufCMessageDescriptor *type, json_t *object, GError **error);
void *otg_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t length,
                 GError **error);

/*
 * Present fields only. 64-bit numbers become strings; NaN and infinity are left out. The text means
 * the same to a YAML 1.1 parser, which is what snappi reads replies with.
 */
char *otg_json_text(const void *message);
GBytes *otg_pack(const void *message);

/* What otg_pack() returned, without checks or limits. */
void *otg_unpack_own(const ProtobufCMessageDescriptor *type, GBytes *packed);

/* For a piece of a config document. It frees the message. */
json_t *otg_into_json(void *message);

/* A 32-bit float as it was most likely written: 0.002, not 0.0020000000949949026. */
double otg_float(float number);

/* An item of any numeric field, or a boolean as 0 or 1. */
double otg_number(const ProtobufCFieldDescriptor *field, const void *item);

/* NULL if the enum has no such value. */
const char *otg_enum_name(const ProtobufCEnumDescriptor *type, int value);
