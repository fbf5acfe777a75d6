/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Making protobuf-c messages. A message owns its strings, lists and inner messages. */

#include <protobuf-c/protobuf-c.h>

#include "base/error.h"

/* A new message with its defaults. */
void *otg_new(const ProtobufCMessageDescriptor *type);
#define OTG_NEW(type) otg_new(&otg__##type##__descriptor)

/* Any message that is made here or by the codec, or NULL. */
void otg_free(void *message);

/* A number, a boolean or an enum. */
#define OTG_SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))

/* The list takes the item, which is also the value. */
#define OTG_APPEND(message, field, item)                                                       \
	({                                                                                     \
		(message)->field = otg_list_with_room((message)->field, (message)->n_##field); \
		(message)->field[(message)->n_##field++] = (item);                             \
	})

/* A list of `count` pointers, with room for one more. */
void *otg_list_with_room(void *list, size_t count);

/* The message that is the field `name`, which is made if it is absent. */
void *otg_inner(void *message, const char *name);

/* Set the message's `choice`. Returns the arm if that is one message, and otherwise NULL. */
void *otg_choose(void *message, const char *name);

/* Give the empty list `name` the items of the array, which is left empty. */
void otg_take_list(void *message, const char *name, GPtrArray *items);

/* Make absent a field that is not a list. */
void otg_clear_field(void *message, const ProtobufCFieldDescriptor *field);
