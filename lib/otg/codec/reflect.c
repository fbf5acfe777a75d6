/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/codec/reflect.h"

#include <math.h>
#include <string.h>

#include "base/json.h"

#define REMARK_MAX_CHARS 800

bool field_is_unsupported(const ProtobufCFieldDescriptor *field)
{
	const ProtobufCMessageDescriptor *type = field->descriptor;

	return field->type == PROTOBUF_C_TYPE_MESSAGE &&
	       strcmp(type->short_name, "Unsupported") == 0;
}

size_t field_item_size(const ProtobufCFieldDescriptor *field)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_UINT64:
	case PROTOBUF_C_TYPE_DOUBLE:
		return sizeof(uint64_t);
	case PROTOBUF_C_TYPE_STRING:
	case PROTOBUF_C_TYPE_MESSAGE:
		return sizeof(void *);
	case PROTOBUF_C_TYPE_BYTES:
		return sizeof(ProtobufCBinaryData);
	default:
		return sizeof(uint32_t);
	}
}

size_t field_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	const void *member = field_member(message, field);

	if (field_is_list(field))
		return *(size_t *)field_quantifier(message, field);
	if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE)
		return *(void *const *)member && *(void *const *)member != field->default_value;
	if (field->type == PROTOBUF_C_TYPE_ENUM && !*(const int *)member)
		return 0;
	return field->label == PROTOBUF_C_LABEL_REQUIRED ||
	       *(protobuf_c_boolean *)field_quantifier(message, field);
}

void *field_item(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field, size_t i)
{
	void *member = field_member(message, field);

	return field_is_list(field) ? *(char **)member + i * field_item_size(field) : member;
}

bool item_is_finite(const ProtobufCFieldDescriptor *field, const void *item)
{
	if (field->type == PROTOBUF_C_TYPE_FLOAT)
		return isfinite(*(const float *)item);
	return field->type != PROTOBUF_C_TYPE_DOUBLE || isfinite(*(const double *)item);
}

bool message_walk(ProtobufCMessage *root, bool (*visit)(ProtobufCMessage *message, void *context),
                  void *context)
{
	const ProtobufCMessageDescriptor *type = root->descriptor;

	if (!visit(root, context))
		return false;
	for (unsigned f = 0; f < type->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &type->fields[f];
		size_t count =
			field->type == PROTOBUF_C_TYPE_MESSAGE ? field_count(root, field) : 0;

		for (size_t i = 0; i < count; i++) {
			if (!message_walk(*(void **)field_item(root, field, i), visit, context))
				return false;
		}
	}
	return true;
}

static bool find(const ProtobufCMessage *message, const void *address, GString *path);

static bool find_in_field(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                          const void *address, GString *path)
{
	if (field_member(message, field) == address)
		return true;
	for (size_t i = 0; i < field_count(message, field); i++) {
		void *item = field_item(message, field, i);

		if (item != address && (field->type != PROTOBUF_C_TYPE_MESSAGE ||
		                        !find(*(void **)item, address, path)))
			continue;
		if (field_is_list(field)) {
			g_autofree char *index = g_strdup_printf("[%zu]", i);

			g_string_prepend(path, index);
		}
		return true;
	}
	return false;
}

/* The path grows from its end, on the way back up. */
static bool find(const ProtobufCMessage *message, const void *address, GString *path)
{
	if (message == address)
		return true;
	for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];

		if (find_in_field(message, field, address, path)) {
			g_string_prepend_c(g_string_prepend(path, field->name), '.');
			return true;
		}
	}
	return false;
}

char *message_path(const ProtobufCMessage *root, const void *address)
{
	g_autoptr(GString) path = g_string_new(NULL);

	find(root, address, path);
	return g_strdup(path->len ? path->str + 1 : "top level");
}

char *message_remark(const char *place, const char *format, va_list args)
{
	g_autofree char *cause = g_strdup_vprintf(format, args);
	g_autofree char *shown = excerpt(cause, REMARK_MAX_CHARS);

	return g_strconcat(place, ": ", shown, NULL);
}

bool refuse(const struct reading *reading, const void *address, const char *format, ...)
{
	g_autofree char *path = message_path(reading->root, address);
	va_list args;

	va_start(args, format);
	g_autofree char *remark = message_remark(path, format, args);
	va_end(args);
	return input_error(reading->error, "%s", remark);
}
