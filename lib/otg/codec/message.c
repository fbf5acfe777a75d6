/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/codec/message.h"

#include <string.h>

#include "otg/codec/reflect.h"

void *otg_new(const ProtobufCMessageDescriptor *type)
{
	ProtobufCMessage *message = g_malloc(type->sizeof_message);

	protobuf_c_message_init(type, message);
	return message;
}

void otg_free(void *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}

/* Messages keep no capacity. Asking again for the same power of two moves nothing. */
void *otg_list_with_room(void *list, size_t count)
{
	return g_realloc_n(list, (size_t)1 << g_bit_storage(count), sizeof(void *));
}

void *otg_inner(void *message, const char *name)
{
	const ProtobufCFieldDescriptor *field = message_field(message, name);
	void **inner = field_member(message, field);

	if (!*inner)
		*inner = otg_new(field->descriptor);
	return *inner;
}

void *otg_choose(void *message, const char *name)
{
	const ProtobufCFieldDescriptor *choice = message_field(message, "choice");

	*(protobuf_c_boolean *)field_quantifier(message, choice) = true;
	*(int *)field_member(message, choice) =
		protobuf_c_enum_descriptor_get_value_by_name(choice->descriptor, name)->value;
	return field_is_message(message_field(message, name)) ? otg_inner(message, name) : NULL;
}

void otg_take_list(void *message, const char *name, GPtrArray *items)
{
	const ProtobufCFieldDescriptor *field = message_field(message, name);

	*(void **)field_member(message, field) =
		g_ptr_array_steal(items, field_quantifier(message, field));
}

void otg_clear_field(void *message, const ProtobufCFieldDescriptor *field)
{
	void *member = field_member(message, field);

	if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
		g_clear_pointer((void **)member, otg_free);
	} else if (field->type == PROTOBUF_C_TYPE_STRING) {
		if (field_count(message, field))
			g_free(*(char **)member);
		*(const char **)member = field->default_value;
	} else {
		ProtobufCMessage *fresh = otg_new(((ProtobufCMessage *)message)->descriptor);

		memcpy(member, field_member(fresh, field), field_item_size(field));
		*(protobuf_c_boolean *)field_quantifier(message, field) = false;
		g_free(fresh);
	}
}
