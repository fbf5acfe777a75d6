/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Reading a protobuf-c message through its descriptor. */

#include <protobuf-c/protobuf-c.h>

#include "base/error.h"

/* The struct member that holds the field: for a list, the pointer to its items. */
static inline void *field_member(const ProtobufCMessage *message,
                                 const ProtobufCFieldDescriptor *field)
{
	return (char *)message + field->offset;
}

/* Its `n_` or `has_` member. */
static inline void *field_quantifier(const ProtobufCMessage *message,
                                     const ProtobufCFieldDescriptor *field)
{
	return (char *)message + field->quantifier_offset;
}

static inline bool field_is_list(const ProtobufCFieldDescriptor *field)
{
	return field->label == PROTOBUF_C_LABEL_REPEATED;
}

/* NULL if there is none of that name. */
static inline const ProtobufCFieldDescriptor *message_field(const ProtobufCMessage *message,
                                                            const char *name)
{
	return protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
}

/* Whether it holds one message. `field` may be NULL. */
static inline bool field_is_message(const ProtobufCFieldDescriptor *field)
{
	return field && field->type == PROTOBUF_C_TYPE_MESSAGE && !field_is_list(field);
}

bool field_is_unsupported(const ProtobufCFieldDescriptor *field);
size_t field_item_size(const ProtobufCFieldDescriptor *field);

/* The length of a list; otherwise 1 if the field is present, and 0 if not. */
size_t field_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);
void *field_item(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field, size_t i);

/* False for NaN and infinity, and true for items of all other types. */
bool item_is_finite(const ProtobufCFieldDescriptor *field, const void *item);

/* Visit `root` and every message within it, parents first, until `visit` returns false. */
bool message_walk(ProtobufCMessage *root, bool (*visit)(ProtobufCMessage *message, void *context),
                  void *context);

/*
 * The JSON path of a message, member or list item within `root`, found by its address. This takes
 * a search, but spares all other code from tracking where it is.
 */
char *message_path(const ProtobufCMessage *root, const void *address);

/* "PLACE: cause", safe to print whatever the config holds. */
char *message_remark(const char *place, const char *format, va_list args) G_GNUC_PRINTF(2, 0);

/* A message that is being checked, and where its first fault goes. */
struct reading {
	const ProtobufCMessage *root;
	GError **error;
};

/* Fails with the path of `address` and the cause. */
bool refuse(const struct reading *reading, const void *address, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
