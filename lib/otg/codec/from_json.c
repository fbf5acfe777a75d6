/* SPDX-License-Identifier: BSD-3-Clause */
#include <float.h>
#include <math.h>

#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"

static bool read_message(ProtobufCMessage *message, json_t *object, GString *path, GError **error);

static bool read_unsigned(const json_t *value, const char *path, bool wide, void *item,
                          GError **error)
{
	uint64_t number;

	if (!json_to_u64(value, &number) || (!wide && number > UINT32_MAX))
		return json_mismatch(value, path,
		                     wide ? "a whole number from 0 to 2^64 - 1"
		                          : "a whole number from 0 to 4294967295",
		                     error);
	if (wide)
		*(uint64_t *)item = number;
	else
		*(uint32_t *)item = (uint32_t)number;
	return true;
}

static bool read_signed(const json_t *value, const char *path, bool wide, void *item,
                        GError **error)
{
	double number;

	if (!json_to_real(value, &number) || number != floor(number) ||
	    fabs(number) > (wide ? 0x1p53 - 1 : INT32_MAX))
		return json_mismatch(value, path,
		                     wide ? "a whole number between -2^53 and 2^53"
		                          : "a whole number between -2^31 and 2^31",
		                     error);
	if (wide)
		*(int64_t *)item = (int64_t)number;
	else
		*(int32_t *)item = (int32_t)number;
	return true;
}

static bool read_real(const json_t *value, const char *path, bool wide, void *item, GError **error)
{
	double number;

	if (!json_to_real(value, &number) || (!wide && fabs(number) > FLT_MAX))
		return json_mismatch(value, path,
		                     wide ? "a number" : "a number from -3.4e38 to 3.4e38", error);
	if (wide)
		*(double *)item = number;
	else
		*(float *)item = (float)number;
	return true;
}

static bool read_enum(const char *name, const char *path, const ProtobufCEnumDescriptor *type,
                      int *item, GError **error)
{
	const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value_by_name(type, name);

	if (value) {
		*item = value->value;
		return true;
	}

	g_autofree const char **known = g_new0(const char *, type->n_values + 1);

	for (unsigned i = 0; i < type->n_values; i++)
		known[i] = type->values[i].name;
	return json_unknown(path, "or unsupported value", name, known, error);
}

static bool read_text(const json_t *value, const char *path, const ProtobufCFieldDescriptor *field,
                      void *item, GError **error)
{
	g_autofree char *text = json_to_text(value, path, error);
	ProtobufCBinaryData *bytes = item;

	if (!text)
		return false;
	if (field->type == PROTOBUF_C_TYPE_ENUM)
		return read_enum(text, path, field->descriptor, item, error);
	if (field->type == PROTOBUF_C_TYPE_BYTES)
		bytes->data = g_base64_decode(text, &bytes->len);
	else
		*(char **)item = g_steal_pointer(&text);
	return true;
}

static bool read_item(const ProtobufCFieldDescriptor *field, json_t *value, void *item,
                      GString *path, GError **error)
{
	bool wide = field_item_size(field) == sizeof(uint64_t);

	switch (field->type) {
	case PROTOBUF_C_TYPE_MESSAGE:
		if (field_is_unsupported(field))
			return input_error(error, "%s: is not supported", path->str);
		*(void **)item = otg_new(field->descriptor);
		return read_message(*(void **)item, value, path, error);
	case PROTOBUF_C_TYPE_BOOL:
		*(protobuf_c_boolean *)item = json_is_true(value);
		return json_is_boolean(value) ||
		       json_mismatch(value, path->str, "true or false", error);
	case PROTOBUF_C_TYPE_UINT32:
	case PROTOBUF_C_TYPE_UINT64:
		return read_unsigned(value, path->str, wide, item, error);
	case PROTOBUF_C_TYPE_INT32:
	case PROTOBUF_C_TYPE_INT64:
		return read_signed(value, path->str, wide, item, error);
	case PROTOBUF_C_TYPE_FLOAT:
	case PROTOBUF_C_TYPE_DOUBLE:
		return read_real(value, path->str, wide, item, error);
	default:
		return read_text(value, path->str, field, item, error);
	}
}

static bool read_list(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                      json_t *list, GString *path, GError **error)
{
	size_t count = json_array_size(list), length = path->len;

	if (!json_is_array(list))
		return json_mismatch(list, path->str, "a list", error);
	*(void **)field_member(message, field) = g_malloc0_n(count, field_item_size(field));
	*(size_t *)field_quantifier(message, field) = count;
	for (size_t i = 0; i < count; i++) {
		g_string_append_printf(g_string_truncate(path, length), "[%zu]", i);
		if (!read_item(field, json_array_get(list, i), field_item(message, field, i), path,
		               error))
			return false;
	}
	return true;
}

static bool read_field(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                       json_t *value, GString *path, GError **error)
{
	if (json_is_null(value))
		return true;
	if (field_is_list(field))
		return read_list(message, field, value, path, error);
	if (field->quantifier_offset)
		*(protobuf_c_boolean *)field_quantifier(message, field) = true;
	return read_item(field, value, field_member(message, field), path, error);
}

static bool unknown_key(const ProtobufCMessageDescriptor *type, const char *key, const char *path,
                        GError **error)
{
	g_autofree const char **known = g_new0(const char *, type->n_fields + 1);

	for (unsigned f = 0, count = 0; f < type->n_fields; f++) {
		if (!field_is_unsupported(&type->fields[f]))
			known[count++] = type->fields[f].name;
	}
	return json_unknown(path, "or unsupported key", key, known, error);
}

static bool read_message(ProtobufCMessage *message, json_t *object, GString *path, GError **error)
{
	size_t length = path->len;
	const char *key;
	json_t *value;

	if (!json_is_object(object))
		return json_mismatch(object, path->str, "an object", error);
	json_object_foreach (object, key, value) {
		const ProtobufCFieldDescriptor *field =
			protobuf_c_message_descriptor_get_field_by_name(message->descriptor, key);

		g_string_truncate(path, length);
		if (!field)
			return unknown_key(message->descriptor, key, path->str, error);
		g_string_append(g_string_append(path, length ? "." : ""), key);
		if (!read_field(message, field, value, path, error))
			return false;
	}
	return true;
}

void *otg_from_json(const ProtobufCMessageDescriptor *type, json_t *object, GError **error)
{
	g_autoptr(GString) path = g_string_new(NULL);
	ProtobufCMessage *message = otg_new(type);

	if (read_message(message, object, path, error))
		return message;
	otg_free(message);
	return NULL;
}
