/* SPDX-License-Identifier: BSD-3-Clause */
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"

double otg_float(float number)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	for (int digits = FLT_DIG; digits < FLT_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtof(text, NULL) == number)
			return strtod(text, NULL);
	}
	return number;
}

static json_t *bytes_to_json(const ProtobufCBinaryData *bytes)
{
	g_autofree char *text = g_base64_encode(bytes->data, bytes->len);

	return json_string(text);
}

/* NULL for what JSON cannot hold. */
static json_t *item_to_json(const ProtobufCFieldDescriptor *field, const void *item)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_MESSAGE:
		return otg_to_json(*(void *const *)item);
	case PROTOBUF_C_TYPE_STRING:
		return json_string(*(char *const *)item);
	case PROTOBUF_C_TYPE_BYTES:
		return bytes_to_json(item);
	case PROTOBUF_C_TYPE_ENUM:
		return json_string(otg_enum_name(field->descriptor, *(const int *)item));
	case PROTOBUF_C_TYPE_BOOL:
		return json_boolean(*(const protobuf_c_boolean *)item);
	case PROTOBUF_C_TYPE_FLOAT:
		return json_real(otg_float(*(const float *)item));
	case PROTOBUF_C_TYPE_DOUBLE:
		return json_real(*(const double *)item);
	case PROTOBUF_C_TYPE_UINT64:
		return json_sprintf("%" PRIu64, *(const uint64_t *)item);
	case PROTOBUF_C_TYPE_INT64:
		return json_sprintf("%" PRId64, *(const int64_t *)item);
	case PROTOBUF_C_TYPE_INT32:
		return json_integer(*(const int32_t *)item);
	default:
		return json_integer(*(const uint32_t *)item);
	}
}

json_t *otg_to_json(const void *message)
{
	const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
	json_t *object = json_object();

	for (unsigned f = 0; f < type->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &type->fields[f];
		size_t count = field_count(message, field);

		if (!count)
			continue;

		json_t *value = field_is_list(field)
		                        ? json_array()
		                        : item_to_json(field, field_member(message, field));

		for (size_t i = 0; field_is_list(field) && i < count; i++)
			json_array_append_new(value,
			                      item_to_json(field, field_item(message, field, i)));
		json_object_set_new_nocheck(object, field->name, value);
	}
	return object;
}

/* YAML bars some characters that JSON allows, and has no surrogate pairs. */
static void write_string(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		if (c == '"' || c == '\\')
			g_string_append_c(out, '\\');
		if (c < ' ' || (c > '~' && c <= 0xffff))
			g_string_append_printf(out, "\\u%04x", c);
		else
			g_string_append_unichar(out, c);
	}
	g_string_append_c(out, '"');
}

/* To YAML 1.1 a number is real only with a point, and a sign on any exponent. */
static void write_real(GString *out, double number)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	snprintf(text, sizeof(text), "%.*g", DBL_DIG, number);
	if (strtod(text, NULL) != number)
		g_ascii_dtostr(text, sizeof(text), number);

	int mantissa = (int)strcspn(text, "e");

	g_string_append_printf(out, "%.*s%s%s", mantissa, text, strchr(text, '.') ? "" : ".0",
	                       text + mantissa);
}

static void write_value(GString *out, json_t *value)
{
	const char *key, *separator = "";
	json_t *member;

	switch (json_typeof(value)) {
	case JSON_OBJECT:
		g_string_append_c(out, '{');
		json_object_foreach (value, key, member) {
			write_string(g_string_append(out, separator), key);
			write_value(g_string_append(out, ": "), member);
			separator = ", ";
		}
		g_string_append_c(out, '}');
		break;
	case JSON_ARRAY:
		g_string_append_c(out, '[');
		for (size_t i = 0; i < json_array_size(value); i++)
			write_value(g_string_append(out, i ? ", " : ""), json_array_get(value, i));
		g_string_append_c(out, ']');
		break;
	case JSON_STRING:
		write_string(out, json_string_value(value));
		break;
	case JSON_INTEGER:
		g_string_append_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
		break;
	case JSON_REAL:
		write_real(out, json_real_value(value));
		break;
	default:
		g_string_append(out, json_is_null(value)   ? "null"
		                     : json_is_true(value) ? "true"
		                                           : "false");
	}
}

char *otg_json_text(json_t *value)
{
	GString *out = g_string_new(NULL);

	write_value(out, value);
	return g_string_free(out, false);
}
