/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"

#define MALLOC_OVERHEAD 16

const char *otg_enum_name(const ProtobufCEnumDescriptor *type, int value)
{
	const ProtobufCEnumValue *found = protobuf_c_enum_descriptor_get_value(type, value);

	return found ? found->name : NULL;
}

static const char *item_fault(const ProtobufCFieldDescriptor *field, const void *item)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_ENUM:
		return otg_enum_name(field->descriptor, *(const int *)item)
		               ? NULL
		               : "is a value that rocemu does not support";
	case PROTOBUF_C_TYPE_STRING:
		return g_utf8_validate(*(char *const *)item, -1, NULL) ? NULL : "is not UTF-8";
	case PROTOBUF_C_TYPE_FLOAT:
	case PROTOBUF_C_TYPE_DOUBLE:
		return item_is_finite(field, item) ? NULL : "is not a finite number";
	default:
		return field_is_unsupported(field) ? "is not supported" : NULL;
	}
}

static bool check_message(ProtobufCMessage *message, void *reading)
{
	if (message->n_unknown_fields)
		return refuse(reading, message, "protobuf field number %u is not supported",
		              message->unknown_fields[0].tag);
	for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];

		/* `unspecified` has taken the place of the default. */
		if (field->type == PROTOBUF_C_TYPE_ENUM && !field_is_list(field) &&
		    !*(const int *)field_member(message, field))
			otg_clear_field(message, field);
		for (size_t i = 0; i < field_count(message, field); i++) {
			const void *item = field_item(message, field, i);
			const char *fault = item_fault(field, item);

			if (fault)
				return refuse(reading, item, "%s", fault);
		}
	}
	return true;
}

/* Two bytes on the wire can ask for a struct of hundreds. */
static void *allocate_within_limit(void *total, size_t size)
{
	*(size_t *)total += size + MALLOC_OVERHEAD;
	return *(size_t *)total > OTG_MAX_UNPACKED_BYTES ? NULL : g_malloc(MAX(size, 1));
}

static void release(G_GNUC_UNUSED void *total, void *memory)
{
	g_free(memory);
}

void *otg_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t length,
                 GError **error)
{
	size_t total = 0;
	ProtobufCAllocator allocator = {allocate_within_limit, release, &total};
	ProtobufCMessage *message = protobuf_c_message_unpack(type, &allocator, length, bytes);

	if (message && message_walk(message, check_message, &(struct reading){message, error}))
		return message;
	if (total > OTG_MAX_UNPACKED_BYTES)
		input_error(error, "%s: unpacks to more than the limit of %d MiB", type->name,
		            OTG_MAX_UNPACKED_BYTES >> 20);
	else if (!message)
		input_error(error, "%s: not a valid protobuf message of this type", type->name);
	otg_free(message);
	return NULL;
}

GBytes *otg_pack(const void *message)
{
	uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);

	return g_bytes_new_take(bytes, protobuf_c_message_pack(message, bytes));
}

void *otg_unpack_own(const ProtobufCMessageDescriptor *type, GBytes *packed)
{
	return protobuf_c_message_unpack(type, NULL, g_bytes_get_size(packed),
	                                 g_bytes_get_data(packed, NULL));
}
